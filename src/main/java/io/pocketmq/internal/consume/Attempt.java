package io.pocketmq.internal.consume;

import io.pocketmq.consumer.Delivery;
import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.access.Values;
import io.pocketmq.internal.payload.Limits;
import io.pocketmq.internal.produce.HookedProducer;
import io.pocketmq.internal.produce.Outbox;
import io.pocketmq.message.Message;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.producer.SendHook;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One try at one message, and what came of it. */
final class Attempt implements Delivery {
    private static final int CAUSE_LENGTH = 2000;
    private static final int CAUSE_DEPTH = 5;

    enum Verdict {
        DONE,
        RETRY,
        DEAD,
        /** It was not tried: an earlier message with its key is held. */
        PARKED,
        /** It does not count, through no fault of the message, which will come again. */
        VOID
    }

    final PushMember member;
    final Lane lane;
    final StoredMessage message;
    final int number;
    final int epoch;

    /** The id of the message's hold, or 0 if it comes straight from the queue. */
    final long holdId;

    Verdict verdict = Verdict.DONE;
    String cause = "";

    /** The handler's own wait before the retry, or -1. */
    long delayMillis = -1;

    List<Message> sends = List.of();

    /** Why a send was refused for lack of room. A failure after that is not the message's fault. */
    @Nullable
    StoreFullException noRoom;

    /** The call that the attempt is in, while its handler runs. */
    @Nullable
    Call call;

    Attempt(PushMember member, Lane lane, int epoch, StoredMessage message, int number, long holdId) {
        this.member = member;
        this.lane = lane;
        this.epoch = epoch;
        this.message = message;
        this.number = number;
        this.holdId = holdId;
    }

    /** Returns whether an acknowledgement is all that there is to record. */
    boolean isPlain() {
        return verdict == Verdict.DONE && holdId == 0 && sends.isEmpty();
    }

    @Override
    public StoredMessage message() {
        return message;
    }

    @Override
    public int attempt() {
        return number;
    }

    @Override
    public void send(Message outgoing) {
        Call running = running();
        SendHook hook = member.hooks.send();
        if (hook == null) {
            accept(running, outgoing);
        } else {
            HookedProducer.around(hook, Collections.singletonList(outgoing), all -> accept(running, all.get(0)));
        }
    }

    private boolean accept(Call running, Message outgoing) {
        member.outbox.check(outgoing);
        member.outbox.checkBatch(running.sentCount + 1, running.sentBytes + Outbox.weight(outgoing));
        if (Values.hops(message) >= member.spec.maxHops()) {
            deadLetter("Sending to " + outgoing.topic() + " would pass the hop limit of " + member.spec.maxHops()
                    + ": the messages may be going round in a loop");
            return false;
        }
        if (member.outbox.isDelayed(outgoing)) {
            // A held message's own place is freed by the same batch, so it can always finish.
            try {
                member.outbox.checkHeldCount(running.sentDelayed + (holdId == 0 ? 1 : 0));
            } catch (StoreFullException e) {
                noRoom = e;
                throw e;
            }
            running.sentDelayed++;
        }
        running.sentCount++;
        running.sentBytes += Outbox.weight(outgoing);
        if (sends.isEmpty()) {
            sends = new ArrayList<>();
        }
        return sends.add(outgoing);
    }

    @Override
    public void retryAfter(Duration delay) {
        running();
        delayMillis = Limits.delayMillis("retry delay", delay);
        if (verdict != Verdict.DEAD) {
            verdict = Verdict.RETRY;
            cause = "The handler asked for a retry after " + delay;
        }
    }

    @Override
    public void deadLetter(String reason) {
        running();
        cause = shorten(Limits.present("cause", reason));
        verdict = Verdict.DEAD;
    }

    /** Notes what the handler threw, unless it had already given the message up. */
    void failed(Throwable failure) {
        if (verdict != Verdict.DEAD) {
            verdict = Verdict.RETRY;
            StringBuilder text = new StringBuilder(String.valueOf(failure));
            Throwable inner = failure.getCause();
            for (int depth = 0; inner != null && depth < CAUSE_DEPTH; depth++, inner = inner.getCause()) {
                text.append("; caused by ").append(inner);
            }
            cause = shorten(text.toString());
        }
    }

    private static String shorten(String text) {
        return text.codePointCount(0, text.length()) <= CAUSE_LENGTH
                ? text
                : text.substring(0, text.offsetByCodePoints(0, CAUSE_LENGTH)) + "...";
    }

    private Call running() {
        if (call == null) {
            throw new IllegalStateException(
                    "The handler of " + message + " has returned, so its delivery can no longer be used");
        }
        return call;
    }
}
