"""Language models and embeddings, hosted or embedded."""
