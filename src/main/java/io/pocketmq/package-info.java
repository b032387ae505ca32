/** The entry points: {@link io.pocketmq.PocketMQ} for a store, {@link io.pocketmq.TestMQ} for tests. */
@NullMarked
package io.pocketmq;

import org.jspecify.annotations.NullMarked;
