"""The public functions. Each reads its inputs, and then calls down."""
