"""The proof that a machine under a hold kept its conversations."""
