/**
 * The entry points: {@link io.pocketmq.PocketMQ} for a store, {@link io.pocketmq.TestMQ} for tests.
 *
 * <p>These rules hold in every package:
 *
 * <ul>
 *   <li>Nothing is null unless it is marked {@code @Nullable}.
 *   <li>Every exception is unchecked. A bad argument is an {@link IllegalArgumentException}, a conflicting call or use
 *       after close is an {@link IllegalStateException}, and the rest extend {@link io.pocketmq.error.PocketMQException}.
 *   <li>Later versions stay compatible in source and binary form. They may add constants to enums, and methods to the
 *       interfaces that say not to implement them. Nothing under {@code io.pocketmq.internal} is API.
 *   <li>The text of an exception, and of {@code toString()} other than a message id's, may change.
 * </ul>
 */
@NullMarked
package io.pocketmq;

import org.jspecify.annotations.NullMarked;
