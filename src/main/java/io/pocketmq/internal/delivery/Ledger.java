package io.pocketmq.internal.delivery;

import io.pocketmq.consumer.DeadLetter;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.error.NotPermittedException;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.group.Callbacks;
import io.pocketmq.internal.group.Member;
import io.pocketmq.internal.log.Batch;
import io.pocketmq.internal.log.HeldState;
import io.pocketmq.internal.log.Hold;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.produce.MessageStager;
import io.pocketmq.internal.produce.StagedSends;
import io.pocketmq.internal.run.LazyLogger;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.spec.MemberSpec;
import io.pocketmq.internal.state.Group;
import io.pocketmq.internal.state.Progress;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Ranges;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.store.Store;
import io.pocketmq.internal.store.TimeToLive;
import io.pocketmq.message.StoredMessage;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The one writer of a live group's outcomes. Offsets that only need an acknowledgement are gathered, and written
 * together. Any other outcome is written at once: its sends or its hold, and the lane's gathered offsets, are one batch.
 * Nothing is written for a lane that has been reset. Guarded by the group's lock.
 */
final class Ledger {
    private static final LazyLogger LOG = new LazyLogger(Ledger.class);

    /**
     * Acknowledgements are written once their messages weigh this much (1,536 messages at most, since each weighs at
     * least 128 bytes), or after {@link #GATHER_NANOS}.
     */
    private static final long GATHER_BYTES = 192 << 10;

    static final long GATHER_NANOS = TimeUnit.MILLISECONDS.toNanos(40);

    /** What came of {@link #record}. */
    enum Recorded {
        WRITTEN,
        LANE_WAS_RESET,

        /** A message was not parked, because the hold that it was to wait behind has ended. It must be screened again. */
        KEY_IS_FREE
    }

    private final Store store;
    private final MessageStager stager;
    private final Group group;
    private final Callbacks callbacks;
    private final Suspects suspects;
    private final HoldExpiry holdExpiry;
    private final Map<LaneCursor, Ranges> unwritten = new LinkedHashMap<>();
    private long unwrittenBytes;
    private long writtenAtNanos;

    Ledger(Commons commons, Group group, Callbacks callbacks) {
        this.store = commons.store();
        this.stager = commons.stager();
        this.group = group;
        this.callbacks = callbacks;
        this.suspects = commons.suspects();
        this.holdExpiry = commons.holdExpiry();
    }

    /** Gathers offsets that were reported done, or that the filter passed over. */
    void gather(LaneCursor cursor, long from, long to, long weight) {
        if (from < to) {
            unwritten.computeIfAbsent(cursor, key -> new Ranges()).add(from, to);
            unwrittenBytes += weight;
        }
    }

    /** Returns the finished offsets of a lane that the store does not know of yet. */
    Ranges unwritten(LaneCursor cursor) {
        return unwritten.getOrDefault(cursor, new Ranges());
    }

    void forget(LaneCursor cursor) {
        unwritten.remove(cursor);
    }

    boolean isDue(long nowNanos) {
        return unwrittenBytes >= GATHER_BYTES || (!unwritten.isEmpty() && nowNanos - writtenAtNanos >= GATHER_NANOS);
    }

    /** Writes the gathered offsets. If that fails they stay gathered, and their lanes rest. */
    void flush() {
        if (!unwritten.isEmpty()) {
            try {
                commit(Map.of());
            } catch (RuntimeException e) {
                unwritten.keySet().forEach(cursor -> cursor.rest(e));
            }
            unwrittenBytes = 0;
            writtenAtNanos = store.runner().nanos();
        }
    }

    /** Writes the gathered offsets with those that a pull member commits. If it throws, nothing has changed. */
    void commit(Map<LaneCursor, Ranges> polled) {
        store.update(WriteKind.FINISH, batch -> {
            unwritten.forEach((cursor, offsets) -> acknowledge(batch, cursor, offsets));
            polled.forEach((cursor, offsets) -> acknowledge(batch, cursor, offsets));
        });
        unwritten.forEach(LaneCursor::acknowledged);
        polled.forEach(LaneCursor::acknowledged);
        unwritten.clear();
    }

    private static void acknowledge(Batch batch, LaneCursor cursor, Ranges offsets) {
        if (!cursor.isOutdated()) {
            cursor.countExpired(batch, offsets);
            Records.ack(batch, cursor.progress(), offsets);
        }
    }

    /**
     * Returns whether an outcome needs only an acknowledgement, which can be gathered: it has no sends or
     * cancellations, and the message has no hold or crash mark to remove.
     */
    boolean isPlain(Work work, Outcome outcome) {
        boolean isBare = outcome instanceof Outcome.Done done
                ? done.sends().isEmpty() && done.cancels().isEmpty()
                : outcome instanceof Outcome.Expired;
        return isBare && !work.isHeld() && !isMarked(work);
    }

    boolean isMarked(Work work) {
        Suspects.Watch watch = suspects.watch(work.source().cursor().progress());
        return watch != null && watch.mark(work.offset()) != null;
    }

    /**
     * Creates the topics that a successful call sends to. If a topic is unknown or refuses the send, returns a retry in
     * place of the success.
     */
    Outcome prepare(Outcome outcome) {
        try {
            if (outcome instanceof Outcome.Done done) {
                stager.createTopics(done.sends(), WriteKind.HOLD);
            }
            return outcome;
        } catch (UnknownTopicException | NotPermittedException e) {
            return Outcome.Retry.byPolicy(Verdict.describe(e));
        }
    }

    /**
     * Writes a crash mark (see {@link Suspects}) for each watched message of a new lease. A message is delivered even
     * if its mark cannot be written.
     */
    void markStarted(Work[] works) {
        if (!suspects.isWatching()) {
            return;
        }
        for (Work work : works) {
            Suspects.Watch watch = suspects.watch(work.source().cursor().progress());
            if (watch != null && watch.covers(work.offset())) {
                mark(watch, work, watch.starting(work.offset()));
            }
        }
    }

    /**
     * Takes back the crash marks of calls whose outcomes could not be written. No handler has those messages while they wait, so a crash meanwhile is not their fault.
     */
    void markStopped(List<Work> works) {
        for (Work work : works) {
            Suspects.Watch watch = suspects.watch(work.source().cursor().progress());
            if (watch != null) {
                mark(watch, work, watch.after(work.offset(), Outcome.Released.AS_IT_WAS));
            }
        }
    }

    private void mark(Suspects.Watch watch, Work work, Suspects.@Nullable Mark mark) {
        if (mark == watch.mark(work.offset())) {
            return;
        }
        try {
            store.update(WriteKind.FINISH, batch -> watch.write(batch, work.offset(), mark));
            watch.set(work.offset(), mark);
        } catch (PocketMQException | IllegalStateException e) {
            LOG.debug("The crash mark of {} could not be written", work.message(), e);
        }
    }

    /**
     * Writes the decided outcomes of some messages of one lane. A message that is to be parked comes alone.
     *
     * @throws RuntimeException if nothing could be written
     */
    Recorded record(Member member, LaneCursor cursor, List<Work> works, List<Outcome> outcomes) {
        Suspects.Watch watch = suspects.watch(cursor.progress());
        Instant now = store.runner().now();
        Ranges finished = new Ranges();
        boolean[] keyIsFree = {false};
        StagedSends written = store.<@Nullable StagedSends>write(kindOf(works, outcomes), batch -> {
            keyIsFree[0] = outcomes.get(0) instanceof Outcome.Parked
                    && !store.state()
                            .held
                            .isBlocked(
                                    cursor.progress(),
                                    Objects.requireNonNull(
                                            works.get(0).message().key()));
            if (keyIsFree[0]) {
                return null;
            }
            for (int i = 0; watch != null && i < works.size(); i++) {
                long offset = works.get(i).offset();
                if (watch.mark(offset) != null) {
                    watch.write(batch, offset, watch.after(offset, outcomes.get(i)));
                }
            }
            return cursor.isOutdated() ? null : write(batch, member.spec(), works, outcomes, finished, now);
        });
        if (keyIsFree[0]) {
            return Recorded.KEY_IS_FREE;
        }
        boolean counted = written != null;
        if (written != null) {
            written.countDuplicates();
        }
        cursor.acknowledged(finished);
        unwritten.remove(cursor);
        for (int i = 0; i < works.size(); i++) {
            Work work = works.get(i);
            if (watch != null) {
                watch.set(work.offset(), watch.after(work.offset(), outcomes.get(i)));
            }
            Outcome outcome = outcomes.get(i);
            if (counted && outcome instanceof Outcome.Dead dead) {
                report(member, new GivenUp(work.message(), work.attempt(), dead.cause()));
            } else if (outcome instanceof Outcome.Parked
                    || (outcome instanceof Outcome.Retry && !work.isHeld() && !retriesInPlace(work, outcome))) {
                expectExpiry(work);
            }
        }
        return counted ? Recorded.WRITTEN : Recorded.LANE_WAS_RESET;
    }

    /** Has a held message passed over when its time to live runs out, if it has one. */
    void expectExpiry(Work work) {
        holdExpiry.expect(deadline(work));
    }

    private long deadline(Work work) {
        return TimeToLive.deadline(
                store.state().timeline(), work.source().lane().queue().topic, work.message());
    }

    /**
     * Returns the most restricted {@link WriteKind} that any of the outcomes needs, since they are written as one
     * batch.
     */
    private static WriteKind kindOf(List<Work> works, List<Outcome> outcomes) {
        WriteKind kind = WriteKind.FINISH;
        for (int i = 0; i < works.size(); i++) {
            Outcome outcome = outcomes.get(i);
            WriteKind needed = outcome instanceof Outcome.Done done
                            && !done.sends().isEmpty()
                    ? WriteKind.forward(ApiAccess.hops(works.get(i).message()) + 1)
                    : outcome instanceof Outcome.Retry || outcome instanceof Outcome.Parked ? WriteKind.HOLD : kind;
            kind = needed.compareTo(kind) < 0 ? needed : kind;
        }
        return kind;
    }

    /** Returns whether a failed message stays at the head of its queue, and so needs no hold. */
    static boolean retriesInPlace(Work work, Outcome outcome) {
        return outcome instanceof Outcome.Retry
                && !work.isHeld()
                && work.source().ordering() == Ordering.QUEUE;
    }

    /** Adds the outcomes to a batch, and the offsets that it acknowledges to a set. */
    private StagedSends write(
            Batch batch, MemberSpec spec, List<Work> works, List<Outcome> outcomes, Ranges finished, Instant now) {
        LaneCursor cursor = works.get(0).source().cursor();
        StagedSends sends = stager.begin(batch, now);
        batch.setSource(cursor.progress().queue.topic.id, works.size());
        for (Outcome outcome : outcomes) {
            if (outcome instanceof Outcome.Done done) {
                done.cancels().keySet().forEach(sends::expectCancel);
            }
        }
        finished.addAll(unwritten(cursor));
        Progress.Stall stall = null;
        for (int i = 0; i < works.size(); i++) {
            Work work = works.get(i);
            Outcome outcome = outcomes.get(i);
            if (outcome instanceof Outcome.Retry retry && retriesInPlace(work, outcome)) {
                stall = stall(work, retry, now);
            } else if (!(outcome instanceof Outcome.Released)
                    && (!work.isHeld() || store.state().held.find(work.holdId()) >= 0)) {
                write(batch, sends, spec, work, outcome, now);
                finished.add(work.offset(), work.end());
            }
        }
        sends.checkIds();
        acknowledge(batch, cursor, finished);
        if (stall != null) {
            Records.stall(batch, cursor.progress(), stall);
        }
        if (outcomes.stream().anyMatch(Outcome.Retry.class::isInstance)) {
            store.anchorRetries();
        }
        return sends;
    }

    /**
     * Returns the record of a retry in place. It is due no later than the message expires, so that an expired message
     * does not block its queue.
     */
    private Progress.Stall stall(Work work, Outcome.Retry retry, Instant now) {
        Instant steady = store.retryClock().at(now);
        long due = retry.due(steady);
        long left = Math.max(0, deadline(work) - Math.max(0, now.toEpochMilli()));
        if (left < due - steady.toEpochMilli()) {
            due = steady.plusNanos(999_999).toEpochMilli() + left;
        }
        return new Progress.Stall(work.offset() + 1, work.attempt(), due, retry.cause());
    }

    private void write(Batch batch, StagedSends sends, MemberSpec spec, Work work, Outcome outcome, Instant now) {
        StoredMessage message = work.message();
        QueueState queue = work.source().lane().queue();
        boolean ordered = spec.ordering() != Ordering.NONE;
        if (outcome instanceof Outcome.Done done) {
            done.cancels().forEach(sends::cancel);
            done.sends().forEach(sent -> sends.addForHandler(sent, ApiAccess.hops(message) + 1));
            if (work.isHeld()) {
                Records.retire(batch, work.holdId());
            }
        } else if (outcome instanceof Outcome.Expired) {
            if (work.isHeld()) {
                Records.expireHeld(batch, work.source().cursor().progress(), work.holdId(), work.offset());
            }
        } else if (outcome instanceof Outcome.Retry retry) {
            Hold hold = hold(work.holdId(), HeldState.RETRYING, ordered, work.attempt(), retry.cause(), message);
            stage(
                    batch,
                    queue,
                    message,
                    hold.to(
                            HeldState.RETRYING,
                            work.attempt(),
                            retry.due(store.retryClock().at(now))));
        } else if (outcome instanceof Outcome.Dead dead) {
            boolean blocks = ordered && !spec.continueAfterDeadLetter();
            stage(
                    batch,
                    queue,
                    message,
                    hold(work.holdId(), HeldState.DEAD, blocks, work.attempt(), dead.cause(), message));
        } else if (outcome instanceof Outcome.Parked) {
            stage(batch, queue, message, hold(0, HeldState.PARKED, true, 0, "", message));
        } else {
            throw new AssertionError(outcome);
        }
    }

    private Hold hold(long id, HeldState state, boolean blocksKey, int attempts, String cause, StoredMessage message) {
        return new Hold(
                id,
                state,
                group.id,
                0,
                blocksKey,
                attempts,
                0,
                message.storedAt().toEpochMilli(),
                cause);
    }

    private static void stage(Batch batch, QueueState queue, StoredMessage message, Hold hold) {
        batch.held(
                queue.topic.id,
                queue.id,
                ApiAccess.hops(message),
                message.offset(),
                ApiAccess.origin(message),
                hold,
                ApiAccess.payload(message));
    }

    /**
     * Makes a dead letter of a message that no lease has, for an operator. Returns false if the queue has been reset,
     * or the message finished, since the caller looked it up.
     *
     * @param member the live member whose settings and callback apply, if there is one
     * @param holdId the message's hold, or 0 if it is in its queue
     */
    boolean giveUp(@Nullable Member member, Progress progress, int epoch, long holdId, GivenUp letter) {
        StoredMessage message = letter.message();
        boolean blocks = group.config().ordering() != Ordering.NONE
                && (member == null || !member.spec().continueAfterDeadLetter());
        boolean written = store.write(WriteKind.FINISH, batch -> {
            if (progress.epoch() != epoch
                    || (holdId == 0
                            ? progress.isFinished(message.offset())
                            : store.state().held.find(holdId) < 0)) {
                return false;
            }
            stage(
                    batch,
                    progress.queue,
                    message,
                    hold(holdId, HeldState.DEAD, blocks, letter.attempts(), letter.cause(), message));
            if (holdId == 0) {
                Ranges finished = new Ranges();
                finished.add(message.offset(), message.offset() + 1);
                Records.ack(batch, progress, finished);
            } else {
                // The hold may stop blocking its key, whose next message can be in another queue.
                store.state().touch();
            }
            return true;
        });
        if (written) {
            report(member, letter);
        }
        return written;
    }

    /**
     * Makes dead letters of what is retrying or parked in a topic that the group has dropped, since nobody would ever
     * take it. No lease has a message of the queue.
     */
    void giveUpDropped(Progress progress) {
        String cause = "Group " + group.name + " no longer subscribes to topic " + progress.queue.topic.name;
        for (long id : store.locked(() -> store.state().held.holdsOf(progress)).idsOfWaiting()) {
            store.update(WriteKind.FINISH, batch -> giveUpHeld(batch, id, cause));
        }
        int epoch = progress.epoch();
        Progress.Stall stall = progress.stall();
        long head = progress.committed();
        if (stall != null) {
            for (StoredMessage message : store.reader()
                    .read(progress.queue, head, head + 1, TagFilter.all(), 1, 1)
                    .messages()) {
                giveUp(null, progress, epoch, 0, new GivenUp(message, stall.attempts(), cause));
            }
        }
    }

    private void giveUpHeld(Batch batch, long holdId, String cause) {
        int slot = store.state().held.find(holdId);
        if (slot >= 0) {
            LogRecord record = store.held().read(slot);
            Hold old = record.hold();
            batch.held(
                    record,
                    hold(
                            holdId,
                            HeldState.DEAD,
                            old.blocksKey(),
                            old.attempts(),
                            cause,
                            store.held().copy(record)));
        }
    }

    private void report(@Nullable Member member, GivenUp letter) {
        Consumer<DeadLetter> callback = member == null ? null : member.spec().onDeadLetter();
        if (member != null && callback != null) {
            callbacks.add(member, callback, letter);
        }
        LOG.warn(
                "Group {} gave up on {} after {} attempts: {}",
                group.name,
                letter.message(),
                letter.attempts(),
                Checks.quote(letter.cause()));
    }
}
