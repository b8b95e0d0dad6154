"""Training the learnt detector."""
