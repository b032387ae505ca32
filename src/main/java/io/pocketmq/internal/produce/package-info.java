/** Sending: routing, the queues' own calls, timers and transactions. */
@NullMarked
package io.pocketmq.internal.produce;

import org.jspecify.annotations.NullMarked;
