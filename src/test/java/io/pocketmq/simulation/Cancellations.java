package io.pocketmq.simulation;

import static io.pocketmq.simulation.Model.require;

import io.pocketmq.consumer.Delivery;
import io.pocketmq.message.Message;
import io.pocketmq.simulation.SimulatedHost.Outcome;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;

/** Cancels scheduled messages: by id, by key, and by key from a handler. */
final class Cancellations {
    private final World world;
    private final Model model;

    Cancellations(World world) {
        this.world = world;
        this.model = world.model;
    }

    /** Returns the messages that are known to have been scheduled. */
    private List<Sent> delayed() {
        return model.sent.stream()
                .filter(message -> message.isDelayed() && message.id != null && !message.isExpired())
                .filter(message -> !message.batch.isTransaction() || message.batch.decided.isConfirmed())
                .filter(message -> message.cancelledWith.isEmpty())
                .toList();
    }

    private static boolean isWaiting(Sent message) {
        return message.batch.mayBeReleased()
                && !message.queued.isConfirmed()
                && !message.cancelled.isPossible()
                && !message.topic.deleted.isPossible();
    }

    void byId() {
        List<Sent> delayed = delayed();
        if (delayed.isEmpty()) {
            return;
        }
        Sent message = world.pick(delayed);
        boolean waiting = isWaiting(message);
        AtomicBoolean cancelled = new AtomicBoolean();
        Outcome outcome = world.call(
                "cancel " + message,
                false,
                () -> cancelled.set(world.engine().producer().cancel(message.id)));
        if (outcome == Outcome.UNKNOWN && waiting) {
            message.cancelled.attempt();
        } else if (outcome == Outcome.ACKNOWLEDGED && cancelled.get()) {
            require(waiting, message, "was cancelled, but was not waiting");
            message.cancelled.confirm(true);
        } else if (outcome == Outcome.ACKNOWLEDGED) {
            require(!waiting || model.mayBeDue(message), message, "could not be cancelled");
        }
    }

    void byKey() {
        List<Sent> keyed = delayed().stream()
                .filter(message -> message.message.key() != null && isWaiting(message))
                .toList();
        if (keyed.isEmpty()) {
            return;
        }
        Message sample = world.pick(keyed).message;
        Predicate<Sent> matches = one ->
                one.message.topic().equals(sample.topic()) && sample.key().equals(one.message.key());
        List<Sent> listed = new ArrayList<>();
        world.observe(() -> world.engine()
                .admin()
                .scheduled(sample.topic(), sample.key(), 999)
                .forEach(one -> listed.add(model.recognise(one.message(), one.id()))));
        require(listed.stream().allMatch(matches), "The search for", sample, "found", listed);
        keyed.stream()
                .filter(matches)
                .forEach(one -> require(listed.contains(one) || model.mayBeDue(one), one, "was not found by its key"));
        AtomicInteger count = new AtomicInteger();
        Outcome outcome = world.call(
                "cancel " + listed + " by key",
                false,
                () -> count.set(world.engine().producer().cancelByKey(sample.topic(), sample.key())));
        if (outcome == Outcome.UNKNOWN) {
            listed.forEach(one -> one.cancelled.attempt());
        } else if (outcome == Outcome.ACKNOWLEDGED) {
            require(count.get() == listed.size(), count, "were cancelled of", listed);
            listed.forEach(one -> one.cancelled.confirm(true));
            listed.forEach(one -> world.coverage.add(Feat.CANCELLED_BY_KEY));
        }
    }

    /** Cancels a message that has a key to itself, if there is one. It must be gone just if the call's output is published. */
    void inHandler(Delivery delivery, SentBatch output) {
        List<Sent> alone = model.sent.stream()
                .filter(one -> ("only-" + one.serial).equals(one.message.key())
                        && one.batch.stored.isConfirmed()
                        && !one.batch.isTransaction()
                        && isWaiting(one))
                .toList();
        if (!alone.isEmpty()) {
            Sent timer = world.pick(alone);
            world.note("    cancel " + timer + " with " + output);
            delivery.cancelByKey(timer.topic.name, timer.message.key());
            timer.cancelledWith.add(output);
            world.coverage.add(Feat.HAD_A_HANDLER_CANCEL_BY_KEY);
        }
    }
}
