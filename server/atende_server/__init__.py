"""The gRPC services, the Envoy in front of them and the command line."""
