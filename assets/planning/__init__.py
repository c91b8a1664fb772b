"""Stage 6: today's orders with their reasons and holds, and the orders that will follow."""
