//! The two promises to a user of 0.1.0: what it stored opens whole, and a program written against it keeps working.

mod conversation;
mod facts;
mod interface;
mod openapi;
mod stored;
mod upgrade;
