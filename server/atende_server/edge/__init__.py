"""What stands between a gRPC call and its servicer."""
