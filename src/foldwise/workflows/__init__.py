"""The jobs that users run, each a short function over the packages below."""
