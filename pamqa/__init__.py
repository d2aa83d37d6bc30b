"""Verification and QA/QC of acoustic tags."""
