package io.pocketmq.internal.member;

import io.pocketmq.consumer.Delivery;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.delivery.GrantedLease;
import io.pocketmq.internal.delivery.Outcome;
import io.pocketmq.internal.delivery.Verdict;
import io.pocketmq.internal.produce.HookedProducer;
import io.pocketmq.internal.produce.MessageStager;
import io.pocketmq.internal.produce.TimerKey;
import io.pocketmq.message.Message;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.producer.SendHook;
import io.pocketmq.producer.Transaction;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One try at one message, as a handler sees it. Sends, cancellations and requests for a retry are only noted here, and
 * are written when the call ends. Only {@code prepare} writes its messages at once. Not thread-safe.
 */
class Attempt implements Delivery {
    /** What one call has sent, through all of its deliveries. */
    static final class Sent {
        private int count;
        private int delayed;
        private long bytes;
    }

    /** A snapshot of what the handler had asked for, which {@link Attempt#resetTo} restores. */
    record Mark(@Nullable Verdict verdict, @Nullable StoreFullException noRoom, int count, int delayed, long bytes) {
        static final Mark NOTHING = new Mark(null, null, 0, 0, 0);
    }

    private final CallContext context;
    private final StoredMessage message;
    private final int number;
    private final boolean held;
    private @Nullable Sent sent;

    /** Null until the handler asks for something. */
    private @Nullable Verdict verdict;

    private @Nullable StoreFullException noRoom;
    private boolean over;

    /**
     * Makes the attempt at one message of a lease. The attempts of a batch share one {@code sent}, so that the limits
     * apply to the whole call. A single attempt passes null.
     */
    Attempt(CallContext context, GrantedLease lease, int index, @Nullable Sent sent) {
        this.context = context;
        this.message = lease.message(index);
        this.number = lease.attempt(index);
        this.held = lease.isHeld(index);
        this.sent = sent;
    }

    @Override
    public final StoredMessage message() {
        return message;
    }

    @Override
    public final String group() {
        return context.spec().group();
    }

    @Override
    public final int attempt() {
        return number;
    }

    @Override
    public final void send(Message outgoing) {
        checkNotOver();
        SendHook hook = context.settings().sendHook();
        if (hook == null) {
            accept(outgoing);
        } else {
            HookedProducer.around(hook, Collections.singletonList(outgoing), all -> accept(all.get(0)));
        }
    }

    /** Notes a message that has passed the send hook, and returns false if it would pass the hop limit. */
    boolean accept(Message outgoing) {
        Verdict asked = asked();
        MessageStager stager = context.stager();
        Sent total = sent == null ? new Sent() : sent;
        sent = total;
        stager.check(outgoing);
        stager.checkBatch(total.count + 1, total.bytes + MessageStager.weight(outgoing));
        if (isAtHopLimit()) {
            asked.deadLetter(pastHopLimit("Sending to " + outgoing.topic()));
            return false;
        }
        if (stager.isDelayed(outgoing)) {
            // If the message being handled is itself held, the same batch ends its hold. So its place is not counted,
            // and it can send one delayed message even when the held messages are at their cap.
            try {
                stager.checkHandlersTimers(total.delayed + (held ? 0 : 1));
            } catch (StoreFullException e) {
                noRoom = e;
                throw e;
            }
            total.delayed++;
        }
        total.count++;
        total.bytes += MessageStager.weight(outgoing);
        asked.send(outgoing);
        return true;
    }

    private boolean isAtHopLimit() {
        return ApiAccess.hops(message) >= context.spec().maxHops();
    }

    private String pastHopLimit(String action) {
        return action + " would pass the hop limit of " + context.spec().maxHops()
                + ": the messages may be going round in a loop";
    }

    @Override
    public final Transaction prepare(String group, String transactionId, List<Message> messages) {
        checkNotOver();
        if (isAtHopLimit()) {
            String why = pastHopLimit("Preparing messages");
            deadLetter(why);
            throw new IllegalStateException(why);
        }
        SendHook hook = context.settings().sendHook();
        Function<List<Message>, Transaction> prepare =
                all -> context.transactions().prepareAfter(message, group, transactionId, all);
        try {
            return hook == null ? prepare.apply(messages) : HookedProducer.around(hook, messages, prepare);
        } catch (StoreFullException e) {
            foundNoRoom(e);
            throw e;
        }
    }

    void foundNoRoom(StoreFullException refusal) {
        noRoom = refusal;
    }

    @Override
    public void cancelByKey(String topic, String key) {
        checkNotOver();
        TimerKey timers = TimerKey.of(topic, key);
        cancel(timers, context.stager().prepareToCancel(timers));
    }

    void cancel(TimerKey timers, int stored) {
        Sent total = sent == null ? new Sent() : sent;
        sent = total;
        context.stager().checkBatch(total.count + 1, total.bytes);
        total.delayed -= asked().cancel(timers, stored, context.stager().logEnd(), context.stager()::isDelayed);
        total.count++;
    }

    @Override
    public void retryAfter(Duration delay) {
        asked().retryAfter(delay);
    }

    @Override
    public void deadLetter(String cause) {
        asked().deadLetter(cause);
    }

    private Verdict asked() {
        checkNotOver();
        if (verdict == null) {
            verdict = new Verdict();
        }
        return verdict;
    }

    void checkNotOver() {
        if (over) {
            throw new IllegalStateException(whyOver());
        }
    }

    String whyOver() {
        return "The handler of " + message + " has finished, so its delivery can no longer be used";
    }

    /** Refuses whatever the handler asks for from now on. */
    void end() {
        over = true;
    }

    final Mark mark() {
        if (sent == null) {
            return verdict == null ? Mark.NOTHING : new Mark(verdict.copy(), noRoom, 0, 0, 0);
        }
        return new Mark(verdict == null ? null : verdict.copy(), noRoom, sent.count, sent.delayed, sent.bytes);
    }

    /** Forgets what has been asked for since a mark, for a hook that calls the handler again. */
    final void resetTo(Mark mark) {
        checkNotOver();
        Verdict earlier = mark.verdict();
        verdict = earlier == null ? null : earlier.copy();
        noRoom = mark.noRoom();
        if (sent != null) {
            sent.count = mark.count();
            sent.delayed = mark.delayed();
            sent.bytes = mark.bytes();
        }
    }

    /** Returns whether the handler has asked for nothing. */
    final boolean isUntouched() {
        return verdict == null;
    }

    /**
     * Returns the outcome of a call that has ended. {@code failure} describes what it threw, or is null if it returned.
     */
    final Outcome outcome(@Nullable String failure) {
        if (verdict == null) {
            return failure == null ? Outcome.Done.PLAIN : Outcome.Retry.byPolicy(failure);
        }
        return failure == null ? verdict.afterReturn() : verdict.afterThrow(failure);
    }

    /** Returns why a send was refused for lack of room, if one was. A failure after that is not the message's fault. */
    final @Nullable StoreFullException noRoom() {
        return noRoom;
    }
}
