/** What is derived from the log to find messages: by queue offset, and by key. All of it can be rebuilt. */
@NullMarked
package io.pocketmq.internal.index;

import org.jspecify.annotations.NullMarked;
