"""How long each feature takes through a real server, as JSON and as native gRPC, on a small and a large input."""
