package io.pocketmq.filter;

import io.pocketmq.message.MessageContent;

/**
 * Chooses messages. Filters are immutable, and equal when they differ only in spelling. There may be more kinds in time,
 * so give a {@code switch} over them a default.
 */
public sealed interface MessageFilter permits SqlFilter, TagFilter {
    /** Returns whether the message passes. */
    boolean matches(MessageContent message);

    /** Returns the filter's text in a standard spelling, which parses to an equal filter. */
    String expression();
}
