"""Turning chosen plans into an overlay of the source."""
