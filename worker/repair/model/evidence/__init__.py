"""What a focused request shows the model: errors, the code at fault, and how the library changed."""
