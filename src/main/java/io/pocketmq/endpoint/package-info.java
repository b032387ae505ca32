/** Lets RocketMQ's own clients use a PocketMQ store, in tests and in local development. It needs no RocketMQ class. */
@NullMarked
package io.pocketmq.endpoint;

import org.jspecify.annotations.NullMarked;
