"""What is reported about the inputs, and what must hold in them."""
