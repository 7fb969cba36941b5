"""What leaves atende: mail, webhooks, follow-ups and files."""
