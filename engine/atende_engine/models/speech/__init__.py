"""Speech to text: Whisper on this machine, or a hosted model."""
