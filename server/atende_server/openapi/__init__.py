"""The OpenAPI description of the JSON API, derived from the contracts and from the models that check requests."""
