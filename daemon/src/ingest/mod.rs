//! The ways in: events, notes and imports. Each redacts, asks the trust table, and stores.
