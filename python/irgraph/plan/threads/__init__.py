"""Proposes `Threads` plans: which legal loops get threads, and with which schedule."""
