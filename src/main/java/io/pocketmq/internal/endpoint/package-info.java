/**
 * Plays RocketMQ's name server and broker over one store. {@link io.pocketmq.internal.endpoint.Endpoint} has the table of requests.
 *
 * <p>RocketMQ's clients share out queues, keep order and count retries by themselves. So this package reads queues and writes offsets
 * directly, and uses none of the engine's leases.
 *
 * <p>A request runs on its connection's reader thread, and no code here writes to another connection: it leaves a task for that
 * connection's pusher thread. This package's locks come before the engine's.
 */
@NullMarked
package io.pocketmq.internal.endpoint;

import org.jspecify.annotations.NullMarked;
