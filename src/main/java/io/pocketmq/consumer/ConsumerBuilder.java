package io.pocketmq.consumer;

import io.pocketmq.filter.MessageFilter;
import java.time.Duration;
import java.util.concurrent.Executor;
import java.util.function.Consumer;

/**
 * Describes one member of a consumer group. Not thread-safe. A bad value is an {@link IllegalArgumentException} at
 * once.
 *
 * <p>The topics, filters, ordering and broadcast mode are the group's subscription. Starting a member with a different
 * one while another is live is an {@link IllegalStateException} that shows both.
 *
 * <p>Starting a member also throws {@link IllegalStateException} if it has no topic, or if the broker is closed. The
 * builder can start several members, and later changes to it do not affect them.
 *
 * <p>Do not implement this interface: it may gain methods.
 */
public interface ConsumerBuilder {
    /** Takes every message of a topic, which need not exist yet. Call it once for each topic. */
    ConsumerBuilder subscribe(String topic);

    /**
     * Takes the messages of a topic that pass a filter. The others count as finished.
     *
     * @throws IllegalArgumentException if this builder already has the topic with another filter
     */
    ConsumerBuilder subscribe(String topic, MessageFilter filter);

    /** Sets what is kept in order. The default is {@link Ordering#QUEUE}. */
    ConsumerBuilder ordering(Ordering ordering);

    /**
     * Sets how many handler calls may run at once, from 1 to 65,536. The default is 4. With {@link Ordering#QUEUE}, no
     * more run than the member has queues.
     */
    ConsumerBuilder concurrency(int workers);

    /** Sets where to start in queues for which the group has no offset. The default is the earliest message. */
    ConsumerBuilder startFrom(StartPosition position);

    /** Sets how failures are retried. The default depends on the {@link Ordering}. */
    ConsumerBuilder retry(RetryPolicy policy);

    /** Gives every member every message. A member keeps its offsets across restarts only if it has a {@link #name}. */
    ConsumerBuilder broadcast();

    /**
     * Sets the member's id, which must be unique among the group's live members. It is spelt like a topic name. An
     * embedded store refuses to start a second member with it, with an {@link IllegalStateException}.
     */
    ConsumerBuilder name(String memberName);

    /**
     * Sets how queues are shared. The default is {@link AllocationStrategy#sticky()}. The strategy of the
     * longest-serving member applies.
     */
    ConsumerBuilder allocation(AllocationStrategy strategy);

    /** Reports the queues that this member gains and loses. */
    ConsumerBuilder onAssignment(AssignmentListener listener);

    /**
     * Reports each dead letter that this member makes, after it is recorded. An embedded store calls it on a worker, and
     * pauses the group while it is far behind. What it throws is logged.
     */
    ConsumerBuilder onDeadLetter(Consumer<DeadLetter> callback);

    /** Lets later messages with a dead letter's key be handled, where by default they are parked behind it. */
    ConsumerBuilder continueAfterDeadLetter();

    /**
     * Bounds what the member reads ahead of its handlers. Both must be positive. The defaults are 1,024 messages and 16
     * MiB, and members that keep the defaults share at most a sixteenth of the heap. It does not bound the messages in
     * flight: the {@link #concurrency} does that, or a receiver's own calls.
     */
    ConsumerBuilder prefetch(int maxMessages, long maxBytes);

    /**
     * Runs handlers on your executor, such as one of virtual threads. It may block or reject a task, but must run each
     * one that it accepts. It is not shut down with the consumer.
     */
    ConsumerBuilder executor(Executor executor);

    /**
     * Sets how long an idle worker spins before it sleeps: more CPU for less latency. The default is 20 microseconds. From 50
     * on, a worker also never naps to let a flood of messages gather.
     */
    ConsumerBuilder spin(Duration duration);

    /** Sets how long a handler call, a stage or a receiver's lease may last before it is reported as stuck. The default is a minute. */
    ConsumerBuilder stuckAfter(Duration duration);

    /**
     * Limits how long a handler call may take, or an asynchronous one to complete. Past that, the call's thread is
     * interrupted and the call is abandoned: it is a failed attempt, nothing that it then does is acknowledged or sent,
     * and the next call may overlap with it. A stage is not cancelled. By default there is no limit.
     *
     * <p>For a {@link #receiver}, it limits how long a lease may be held in all, extensions included. A {@link #pull}
     * consumer refuses it.
     *
     * @throws IllegalArgumentException unless the duration is positive
     */
    default ConsumerBuilder timeout(Duration limit) {
        throw new UnsupportedOperationException(getClass().getName() + " does not implement timeout");
    }

    /** Sets how many {@link Delivery#send} steps may lead to a message, from 1 to 65,535. The default is 64. */
    ConsumerBuilder maxHops(int hops);

    /**
     * Joins the group, and calls the handler with each message.
     *
     * <p><b>A handler that returns a future is acknowledged at once.</b> Such a lambda compiles here, but nothing waits
     * for its future, and a failure of the future is not retried. Use {@link #startAsync} for it.
     */
    PushConsumer start(MessageHandler handler);

    /**
     * Joins the group, and calls the handler with up to {@code maxMessages} that are ready.
     *
     * @throws IllegalArgumentException if {@code maxMessages} is not positive
     */
    PushConsumer startBatch(int maxMessages, BatchHandler handler);

    /**
     * Joins the group, and starts the handler on each message. A call lasts until its stage completes, and the
     * {@link #concurrency} bounds such calls, with no thread for each.
     */
    default PushConsumer startAsync(AsyncHandler handler) {
        throw new UnsupportedOperationException(getClass().getName() + " does not implement startAsync");
    }

    /**
     * Joins the group as a member that leases messages and settles each one itself. The {@link #concurrency},
     * {@link #executor} and handle hook have no effect on it.
     */
    default Receiver receiver() {
        throw new UnsupportedOperationException(getClass().getName() + " does not implement receiver");
    }

    /**
     * Joins the group as a member that asks for messages itself. It reads only the queues: it never gets a retrying,
     * parked or redriven message, and a dead letter does not hold back its key. Settings for handlers, such as
     * {@link #retry}, have no effect on it.
     *
     * @throws IllegalStateException unless the ordering is {@link Ordering#QUEUE}, if a {@link #timeout} is set, or
     *     if the group holds retrying or parked messages, which only a handler can take
     */
    PullConsumer pull();
}
