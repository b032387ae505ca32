/** Sending: the producer, queue selectors and transactions. */
@NullMarked
package io.pocketmq.producer;

import org.jspecify.annotations.NullMarked;
