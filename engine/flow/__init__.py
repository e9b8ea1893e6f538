"""What flows down the tree, pictures and detections, and how it enters and leaves the GPU."""
