//! A thin loop that drives toolkit tools through the OpenAI Responses API.
