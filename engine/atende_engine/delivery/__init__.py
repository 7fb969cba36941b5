"""What leaves the service: mail, webhooks, follow-ups, files and web searches."""
