package io.pocketmq.spring;

/** What the listeners and the template of one context share. */
record MessagingSupport(Payloads payloads, Tracing tracing, ListenerScope scope) {}
