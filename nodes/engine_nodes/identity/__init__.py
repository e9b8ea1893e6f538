"""Who a face is. Descriptors identify people, so they stay in memory and are never written."""
