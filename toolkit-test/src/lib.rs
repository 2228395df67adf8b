//! Test toolkit agents against a scripted Responses server.
