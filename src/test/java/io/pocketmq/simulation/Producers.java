package io.pocketmq.simulation;

import static io.pocketmq.simulation.Model.require;

import io.pocketmq.error.StoreFullException;
import io.pocketmq.error.UnknownTopicException;
import io.pocketmq.message.Message;
import io.pocketmq.message.SendResult;
import io.pocketmq.producer.OrderedQueueSelector;
import io.pocketmq.producer.PendingTransaction;
import io.pocketmq.producer.Producer;
import io.pocketmq.producer.Transaction;
import io.pocketmq.producer.TransactionState;
import io.pocketmq.simulation.SimulatedHost.Outcome;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;

/** The simulation's senders: single messages, batches, delays and transactions. */
final class Producers {
    static final int LONGEST_DELAY_MILLIS = 20_000;
    /** The topic that no group consumes. */
    static final String UNREAD = "unread";

    static final String GROUP = "till";
    private static final int AUTO_CREATED_QUEUES = 4;

    /** A long body repeats after this many bytes. It is prime, so that no two pages of one are alike. */
    private static final int NOISE_BYTES = 1021;

    private final World world;
    private final Model model;
    private final Map<String, SentBatch> transactions = new HashMap<>();
    private final Map<SentBatch, Transaction> open = new LinkedHashMap<>();
    private final Map<SentBatch, CompletableFuture<SendResult>> inFlight = new LinkedHashMap<>();

    Producers(World world) {
        this.world = world;
        this.model = world.model;
    }

    void reopened() {
        open.clear();
        inFlight.keySet().forEach(world.resends::outcomeUnknown);
        inFlight.clear();
        producer().checkTransactions(GROUP, this::check);
    }

    Outcome send() {
        return send(draw(world.oneIn(4) ? world.random.nextInt(2, 7) : 1));
    }

    /** Sends one message with no delay. */
    Outcome send(String topic, int bodyBytes) {
        SentBatch batch = model.newBatch();
        model.add(
                batch,
                identified(Message.builder(topic).key(key()).tag("wanted").body(body(bodyBytes))));
        return send(batch);
    }

    /** Sends a message into the pipeline. Three of them are under 1/128 of a budget, unless the plan says otherwise. */
    Outcome feedPipeline() {
        int longest = world.plan.largeOutputs() ? 150_000 : world.plan.hasBudget() ? 20_000 : 500;
        return send(Pipeline.SOURCE, world.random.nextInt(longest / 2, longest));
    }

    private Outcome send(SentBatch batch) {
        List<SendResult> results = new ArrayList<>();
        Outcome outcome = store(
                batch,
                "send " + batch,
                world.plan.sync(),
                () -> mayWait(() -> results.addAll(
                        isPinned(batch)
                                ? producer().sendAll(batch.messages(), this::pin)
                                : sendAll(batch.messages()))));
        world.budget.sent(outcome);
        if (outcome == Outcome.UNKNOWN) {
            world.resends.outcomeUnknown(batch);
        } else if (!world.hasStopped()) {
            checkQuota(batch, outcome);
        }
        if (outcome == Outcome.ACKNOWLEDGED) {
            batch.settled = world.wall.now();
            world.scan();
            for (int i = 0; i < results.size(); i++) {
                checkResult(batch.members.get(i), results.get(i));
            }
        }
        return outcome;
    }

    List<SendResult> sendAll(List<Message> messages) {
        return messages.size() == 1
                ? List.of(producer().send(messages.get(0)))
                : producer().sendAll(messages);
    }

    /** A selector could put a key's messages out of order, so it is used only where there is no key. */
    private static boolean isPinned(SentBatch batch) {
        return batch.members.stream().allMatch(one -> one.message.key() == null && one.topic.created.isConfirmed());
    }

    private int pin(Message message, int count) {
        Sent sent = model.sent.get(Integer.parseInt(message.property(Sent.SERIAL)));
        sent.pinned = sent.serial % count;
        return sent.pinned;
    }

    /** Makes a call that may wait for room, and checks that it is refused for that only after the whole wait. */
    void mayWait(Runnable call) {
        long start = world.host.runner.nanos();
        long steps = world.host.steps;
        long wait = TimeUnit.MILLISECONDS.toNanos(world.plan.terms().waitMillis());
        boolean wasSending = world.isSending;
        world.isSending = true;
        try {
            call.run();
            if (world.host.steps > steps && world.host.runner.nanos() - start < wait) {
                world.coverage.add(Feat.WAITED_FOR_ROOM_AND_GOT_IT);
            }
        } catch (StoreFullException e) {
            long waited = world.host.runner.nanos() - start;
            require(waited == wait || world.isDead(), "A send was refused after", waited, "ns");
            if (e.getMessage().contains("de-duplication ids")) {
                world.coverage.add(Feat.REACHED_THE_CAP_ON_IDS);
            }
            throw e;
        } finally {
            world.isSending = wasSending;
            if (world.host.steps > steps) {
                world.check(world::scan);
            }
        }
    }

    /** A quota refuses only a batch that does not fit its own topic, and lets in only one that does. */
    private void checkQuota(SentBatch batch, Outcome outcome) {
        TopicModel topic = model.topic(SimulatedTerms.QUOTA_TOPIC);
        long adding = batch.members.stream()
                .filter(one -> one.topic == topic)
                .mapToLong(one -> one.message.bodyLength() + 200)
                .sum();
        boolean refused = outcome == Outcome.REFUSED && world.host.complaint.contains("quota");
        boolean isSet = topic.retentions.stream()
                .allMatch(own -> own.isPresent() && own.get().maxBytes().isPresent());
        if (refused || (outcome == Outcome.ACKNOWLEDGED && adding > 0 && isSet)) {
            long bytes = world.host.drive.quietly(() -> world.engine().admin().topicBytes(topic.name));
            require(
                    refused
                            ? adding > 0 && bytes + adding > SimulationPlan.SMALLEST_BUDGET
                            : bytes <= SimulationPlan.SMALLEST_BUDGET,
                    batch,
                    "was",
                    outcome,
                    "and the topic has",
                    bytes,
                    "bytes");
            if (bytes + adding > SimulationPlan.SMALLEST_BUDGET) {
                world.coverage.add(Feat.FILLED_A_QUOTA);
            }
        }
    }

    /** Sends to the one topic that is never deleted, to see whether the store takes writes. */
    Outcome probe() {
        SentBatch batch = model.newBatch();
        Message message = model.add(batch, Message.builder(SimulatedGroup.OUTPUT)).message;
        return store(batch, "probe " + batch, false, () -> producer().send(message));
    }

    void sendAsync() {
        SentBatch batch = draw(1);
        if (batch.members.get(0).topic.created.isConfirmed()) {
            batch.stored.attempt();
            world.call(
                    "sendAsync " + batch,
                    false,
                    () -> mayWait(() -> inFlight.put(
                            batch, producer().sendAsync(batch.messages().get(0)))));
            collect();
        }
    }

    /** Takes in the answers to asynchronous sends that have come. */
    void collect() {
        inFlight.entrySet().removeIf(entry -> {
            SentBatch batch = entry.getKey();
            CompletableFuture<SendResult> answer = entry.getValue();
            if (answer.isDone()) {
                Outcome outcome = world.host.call(() ->
                        model.identify(batch.members.get(0), unwrap(answer).id()));
                if (outcome == Outcome.ACKNOWLEDGED) {
                    batch.stored.confirm(world.plan.sync());
                } else if (outcome == Outcome.REFUSED) {
                    require(!batch.stored.isConfirmed(), batch, "was refused, but stored");
                    batch.stored.clear();
                } else {
                    world.resends.outcomeUnknown(batch);
                }
            }
            return answer.isDone();
        });
    }

    private static SendResult unwrap(CompletableFuture<SendResult> answer) {
        if (answer.handle((result, failure) -> failure).join() instanceof RuntimeException failure) {
            throw failure instanceof CompletionException ? (RuntimeException) failure.getCause() : failure;
        }
        return answer.join();
    }

    void prepare() {
        SentBatch batch = draw(world.random.nextInt(1, 4));
        batch.transactionId = "tx" + model.batches.size();
        batch.commits = !world.oneIn(3);
        transactions.put(batch.transactionId, batch);
        Outcome outcome = store(
                batch,
                "prepare " + batch,
                true,
                () -> mayWait(() -> open.put(
                        batch,
                        isPinned(batch)
                                ? producer().prepare(GROUP, batch.transactionId, batch.messages(), this::pin)
                                : producer().prepare(GROUP, batch.transactionId, batch.messages()))));
        for (int i = 0; outcome == Outcome.ACKNOWLEDGED && i < batch.members.size(); i++) {
            model.identify(batch.members.get(i), open.get(batch).ids().get(i));
        }
    }

    /** Decides an open transaction, or leaves it to the checker. */
    void decide() {
        if (open.isEmpty()) {
            return;
        }
        SentBatch batch = world.pick(List.copyOf(open.keySet()));
        Transaction transaction = open.remove(batch);
        if (!world.oneIn(3)) {
            Runnable decision = batch.commits ? transaction::commit : transaction::rollback;
            startDelays(batch);
            if (world.attempt(batch.decided, "decide " + batch, world.plan.sync(), decision) == Outcome.ACKNOWLEDGED) {
                world.call("repeat the decision", false, decision);
                world.call("contradict the decision", false, () -> contradict(batch, transaction));
            }
        }
        world.call("close " + batch, false, transaction::close);
    }

    void closeTransactions() {
        List<Transaction> all = List.copyOf(open.values());
        open.clear();
        all.forEach(Transaction::close);
    }

    private static void contradict(SentBatch batch, Transaction transaction) {
        Runnable opposite = batch.commits ? transaction::rollback : transaction::commit;
        try {
            opposite.run();
        } catch (IllegalStateException expected) {
            return;
        }
        throw new AssertionError(batch + " was decided both ways");
    }

    private TransactionState check(PendingTransaction pending) {
        SentBatch batch = transactions.get(pending.transactionId());
        if (world.isDead()) {
            return TransactionState.UNKNOWN;
        }
        if (open.containsKey(batch) || !batch.stored.isPossible() || batch.decided.isConfirmed()) {
            world.remember(new AssertionError(batch + " was checked back, but is open, decided or refused"));
        }
        if (!world.calm && world.oneIn(3)) {
            return TransactionState.UNKNOWN;
        }
        world.note("  check back " + batch);
        startDelays(batch);
        batch.decided.attempt();
        return batch.commits ? TransactionState.COMMIT : TransactionState.ROLLBACK;
    }

    private void startDelays(SentBatch batch) {
        WallClock.Reading now = world.wall.now();
        WallClock.Reading first = batch.decided.isPossible() ? batch.released : now;
        batch.released = new WallClock.Reading(
                first.era(),
                Math.min(first.wallMillis(), now.wallMillis()),
                first.passedMillis(),
                first.latestMillis());
    }

    /** Stores a batch, which is refused if it names a topic that neither exists nor may be created. */
    private Outcome store(SentBatch batch, String what, boolean forces, Runnable call) {
        List<TopicModel> absent = batch.members.stream()
                .map(message -> message.topic)
                .filter(topic -> !topic.created.isConfirmed())
                .toList();
        if (!absent.isEmpty() && !world.plan.autoCreate()) {
            world.call(what, false, () -> expectUnknownTopic(batch, call));
            return Outcome.REFUSED;
        }
        for (TopicModel topic : absent) {
            model.topicsInDoubt = true;
            topic.created.attempt();
            topic.attemptedQueues = AUTO_CREATED_QUEUES;
        }
        Outcome outcome = world.attempt(batch.stored, what, forces, call);
        if (outcome == Outcome.ACKNOWLEDGED) {
            for (TopicModel topic : absent) {
                model.topicsInDoubt = true;
                topic.created.confirm(forces);
                topic.writeQueues = AUTO_CREATED_QUEUES;
            }
        }
        return outcome;
    }

    private static void expectUnknownTopic(SentBatch batch, Runnable call) {
        try {
            call.run();
        } catch (UnknownTopicException expected) {
            return;
        }
        throw new AssertionError(batch + " was sent to a topic that does not exist");
    }

    private void checkResult(Sent message, SendResult result) {
        model.identify(message, result.id());
        boolean cameDueInTheWait = message.message.deliverAt() != null && model.mayBeDue(message);
        require(
                (result.isScheduled() == message.isDelayed() || cameDueInTheWait) && !result.isDuplicate(),
                message,
                "got",
                result);
        if (!message.isDelayed() && !world.hasStopped()) {
            String key = message.message.key();
            require(
                    message.queued.isConfirmed()
                            && message.queue == result.queue().id()
                            && message.offset == result.offset(),
                    message,
                    "is not at",
                    result);
            require(
                    key == null
                            ? message.queue < message.topic.writeQueues
                            : message.queue == OrderedQueueSelector.murmur2().queueFor(key, message.topic.writeQueues),
                    message,
                    "is in the wrong queue");
        }
    }

    private SentBatch draw(int count) {
        SentBatch batch = model.newBatch();
        for (int i = 0; i < count; i++) {
            Message.Builder builder = Message.builder(world.oneIn(12) ? UNREAD : world.oneIn(3) ? "b" : "a")
                    .key(key())
                    .tag(world.oneIn(4) ? "plain" : "wanted")
                    .body(body());
            if (world.oneIn(6)) {
                Duration delay =
                        Duration.ofMillis(world.random.nextInt(1, world.oneIn(2) ? 1000 : LONGEST_DELAY_MILLIS));
                // An instant that is taken from a clock years ahead would not come within the seed.
                if (world.oneIn(4) && !world.wall.isAhead()) {
                    builder.deliverAt(
                            Instant.ofEpochMilli(world.wall.latestMillis()).plus(delay));
                } else {
                    builder.delay(delay);
                }
                if (world.plan.terms().cancelsByKey() && world.oneIn(3)) {
                    builder.key("only-" + model.sent.size());
                }
            }
            if (world.plan.terms().expires() && world.oneIn(5)) {
                builder.timeToLive(Duration.ofMillis(world.random.nextInt(1, world.oneIn(2) ? 1000 : 10_000)));
            }
            model.add(batch, identified(builder));
        }
        return batch;
    }

    /** Gives the next message a de-duplication id of its own, in a seed that has them. A cap must not stop the last sends. */
    Message.Builder identified(Message.Builder builder) {
        return world.plan.terms().window() == null || world.calm
                ? builder
                : builder.deduplicationId("id-" + model.sent.size());
    }

    private String key() {
        if (world.plan.hotKey() && world.oneIn(2)) {
            return SimulationPlan.HOT_KEY;
        }
        return world.oneIn(4) ? null : "k" + world.random.nextInt(5);
    }

    /** Some bodies are empty, some are all zeros like unwritten space, and some are larger than a segment. */
    private byte[] body() {
        int longest = world.plan.hasBudget() ? (world.oneIn(4) ? 170_000 : 9000) : world.oneIn(25) ? 9000 : 500;
        return body(world.oneIn(20) ? 0 : world.random.nextInt(longest));
    }

    private byte[] body(int length) {
        byte[] body = new byte[length];
        long noise = world.oneIn(10) ? 0 : world.random.nextLong() | 1;
        for (int i = 0; i < Math.min(length, NOISE_BYTES); i++) {
            body[i] = (byte) ((noise * i) >>> 56);
        }
        for (int done = NOISE_BYTES; done < length; done *= 2) {
            System.arraycopy(body, 0, body, done, Math.min(done, length - done));
        }
        return body;
    }

    private Producer producer() {
        return world.engine().producer();
    }
}
