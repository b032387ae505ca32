package io.pocketmq.simulation;

import static io.pocketmq.simulation.Model.require;

import io.pocketmq.message.Message;
import io.pocketmq.message.SendResult;
import io.pocketmq.simulation.SimulatedHost.Outcome;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/**
 * Sends messages again with the de-duplication ids that they had: after every unknown outcome, once the store is open again, and
 * at random. A copy has a serial of its own, so one that is stored although it is a duplicate fails the seed when it appears.
 */
final class Resends {
    /** What a send of an id must come to. */
    private enum Verdict {
        DUPLICATE,
        NEW,
        EITHER
    }

    private final World world;
    private final Model model;
    private final Producers producers;
    private final Deque<SentBatch> unknown = new ArrayDeque<>();

    Resends(World world, Producers producers) {
        this.world = world;
        this.model = world.model;
        this.producers = producers;
    }

    void outcomeUnknown(SentBatch batch) {
        unknown.add(batch);
    }

    void afterReopen() {
        for (int left = unknown.size(); left > 0 && !world.hasStopped(); left--) {
            resend(unknown.remove(), true);
        }
    }

    void resendAny() {
        if (!model.batches.isEmpty()) {
            resend(world.pick(model.batches), false);
        }
    }

    /** Returns the last message that may have been stored with the id of another, or null. */
    private Sent holderOf(Sent message) {
        List<Sent> claims =
                model.topic(message.topic.name).claims.getOrDefault(message.message.deduplicationId(), List.of());
        return claims.stream()
                .filter(one -> one.batch.stored.isPossible() && (!one.batch.isTransaction() || one.batch.commits))
                .reduce((first, second) -> second)
                .orElse(null);
    }

    private Verdict judge(Sent holder) {
        if (holder == null) {
            return Verdict.NEW;
        }
        SentBatch batch = holder.batch;
        boolean isStored = batch.stored.isPromised()
                || (batch.stored.isConfirmed() && !holder.cancelled.isPossible() && holder.cancelledWith.isEmpty());
        if (!isStored || (batch.isTransaction() && !batch.decided.isConfirmed())) {
            return Verdict.EITHER;
        }
        long window = world.plan.terms().window().toMillis();
        if (world.wall.millisSince(batch.released) + world.plan.terms().waitMillis() < window) {
            return Verdict.DUPLICATE;
        }
        // A record's time may be ahead of a clock that has stepped back, by no more than the steps.
        boolean isPast = batch.settled != null
                && !world.wall.hasLeaptSince(batch.released)
                && world.wall.now().wallMillis() - batch.settled.latestMillis() >= window;
        return isPast ? Verdict.NEW : Verdict.EITHER;
    }

    private void resend(SentBatch original, boolean wasUnknown) {
        if (original.onPublished != null && !original.stored.isConfirmed()) {
            return; // Its handler may yet be acknowledged.
        }
        List<Sent> copies = new ArrayList<>();
        List<Sent> holders = new ArrayList<>();
        for (Sent message : original.members) {
            TopicModel topic = model.topic(message.topic.name);
            Sent holder = holderOf(message);
            Verdict verdict = message.message.deduplicationId() == null || !topic.created.isConfirmed()
                    ? Verdict.EITHER
                    : judge(holder);
            if (verdict != Verdict.EITHER) {
                SentBatch copy = model.newBatch();
                copies.add(model.add(copy, message.message.toBuilder().delay(Duration.ZERO)));
                holders.add(verdict == Verdict.DUPLICATE ? holder : null);
                if (verdict == Verdict.NEW) {
                    copy.stored.attempt();
                }
                if (wasUnknown) {
                    world.coverage.add(
                            verdict == Verdict.NEW
                                    ? Feat.RESENT_WHAT_AN_UNKNOWN_OUTCOME_HAD_LOST
                                    : Feat.RESENT_WHAT_AN_UNKNOWN_OUTCOME_HAD_STORED);
                } else if (verdict == Verdict.NEW && holder != null) {
                    world.coverage.add(Feat.RESENT_AFTER_THE_WINDOW);
                }
            }
        }
        if (!copies.isEmpty()) {
            send(original, copies, holders);
        }
    }

    private void send(SentBatch original, List<Sent> copies, List<Sent> holders) {
        List<SendResult> results = new ArrayList<>();
        List<Message> messages = copies.stream().map(copy -> copy.message).toList();
        Outcome outcome = world.call(
                "resend " + original + " as " + copies,
                world.plan.sync(),
                () -> producers.mayWait(() -> results.addAll(producers.sendAll(messages))));
        if (outcome == Outcome.UNKNOWN) {
            unknown.add(original);
        } else if (outcome == Outcome.REFUSED) {
            copies.forEach(copy -> copy.batch.stored.clear());
        }
        for (int i = 0; outcome == Outcome.ACKNOWLEDGED && i < copies.size(); i++) {
            Sent holder = holders.get(i);
            SendResult result = results.get(i);
            require(
                    result.isDuplicate() == (holder != null),
                    copies.get(i),
                    "got",
                    result,
                    "and the first was",
                    holder);
            if (holder == null) {
                model.identify(copies.get(i), result.id());
                copies.get(i).batch.stored.confirm(world.plan.sync());
            } else {
                model.identify(holder, result.id());
                require(
                        result.isScheduled()
                                || !holder.queued.isConfirmed()
                                || (result.queue().equals(holder.queueName()) && result.offset() == holder.offset),
                        holder,
                        "is not at",
                        result);
            }
        }
        world.scan();
    }

    /** Returns a message for a handler to send that must be left out, or null if no id is sure to last. */
    Message duplicateFor(TopicModel topic) {
        List<Sent> lasting =
                !SimulatedTerms.LONGEST_WINDOW.equals(world.plan.terms().window()) || world.plan.leaps() || world.calm
                        ? List.of()
                        : topic.messages().stream()
                                .filter(message ->
                                        message.queued.isPromised() && message.message.deduplicationId() != null)
                                .toList();
        if (lasting.isEmpty()) {
            return null;
        }
        world.coverage.add(Feat.HAD_A_HANDLER_SEND_A_DUPLICATE);
        return model.add(model.newBatch(), world.pick(lasting).message.toBuilder()).message;
    }
}
