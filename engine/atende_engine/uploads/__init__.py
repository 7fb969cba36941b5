"""Reading what people upload, safely."""
