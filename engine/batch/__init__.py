"""`engine render`: from files to files, losing nothing."""
