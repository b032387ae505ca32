/** Receiving: consumer groups, handlers, retries and the sharing of queues among members. */
@NullMarked
package io.pocketmq.consumer;

import org.jspecify.annotations.NullMarked;
