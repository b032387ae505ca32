package io.pocketmq.bench.contender;

import io.pocketmq.PocketMQ;
import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.producer.Producer;
import io.pocketmq.store.Appender;
import io.pocketmq.store.MessageStore;
import io.pocketmq.store.MessageVisitor;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.LongConsumer;

/** PocketMQ, through its public API alone. */
public final class Pocket implements Contender {
    /** How many messages a read asks for, here and from RocketMQ. */
    public static final int READ_BATCH = 256;

    private final PocketMQ mq;
    private final Workload workload;
    private final Kind kind;
    private final List<String> groups = new ArrayList<>();

    public Pocket(PocketMQ mq, Workload workload, Kind kind) {
        this.mq = mq;
        this.workload = workload;
        this.kind = kind;
        mq.admin().createTopic(Workload.TOPIC, workload.queues());
    }

    /** Returns a visitor that reads each whole body. */
    public static MessageVisitor visitor(LongConsumer digests) {
        return message -> {
            ByteBuffer body = message.bodyBuffer();
            digests.accept(Digest.of(body, body.position(), body.remaining()));
        };
    }

    @Override
    public Sender sender() {
        Producer producer = mq.producer();
        Message[] messages = new Message[workload.keys()];
        Arrays.setAll(messages, key -> workload.message(key).build());
        return switch (kind) {
            case POCKETMQ_BUILD -> key -> producer.send(workload.message(key).build());
            case POCKETMQ_BATCH -> batchSender(producer, List.of(messages));
            case POCKETMQ_BUFFER -> bufferSender();
            default -> key -> producer.send(messages[key]);
        };
    }

    private static Sender batchSender(Producer producer, List<Message> messages) {
        List<List<Message>> batches = new ArrayList<>();
        for (int key = 0; key < messages.size(); key += Workload.BATCH) {
            batches.add(List.copyOf(messages.subList(key, key + Workload.BATCH)));
        }
        return key -> key % Workload.BATCH == 0 ? producer.sendAll(batches.get(key / Workload.BATCH)) : List.of();
    }

    private Sender bufferSender() {
        Appender[] appenders = new Appender[workload.keys()];
        ByteBuffer[] bodies = new ByteBuffer[workload.keys()];
        for (int key = 0; key < bodies.length; key++) {
            appenders[key] = key < workload.queues()
                    ? mq.store().appender(new MessageQueue(Workload.TOPIC, key))
                    : appenders[key % workload.queues()];
            bodies[key] = ByteBuffer.wrap(workload.body(key));
        }
        return key -> {
            appenders[key].append(bodies[key]);
            return bodies[key];
        };
    }

    @Override
    public void force() {
        mq.store().flush();
    }

    @Override
    public void read(LongConsumer digests) {
        readMatching(TagFilter.all(), visitor(digests));
    }

    @Override
    public void readRare(LongConsumer digests) {
        readMatching(TagFilter.of(Workload.RARE_TAG), visitor(digests));
    }

    private void readMatching(TagFilter filter, MessageVisitor visitor) {
        MessageStore store = mq.store();
        for (int id = 0; id < workload.queues(); id++) {
            MessageQueue queue = new MessageQueue(Workload.TOPIC, id);
            long end = store.maxOffset(queue);
            for (long offset = 0; offset < end; ) {
                offset = store.read(queue, offset, READ_BATCH, filter, visitor);
            }
        }
    }

    @Override
    public void listen(LongConsumer digests) {
        String group = "listener-" + groups.size();
        groups.add(group);
        ConsumerBuilder builder = mq.consumer(group).subscribe(Workload.TOPIC).concurrency(1);
        if (kind == Kind.POCKETMQ_SPINNING) {
            builder.spin(Duration.ofMillis(10));
        }
        if (kind == Kind.POCKETMQ_IN_PLACE || kind == Kind.POCKETMQ_MEMORY) {
            builder.start(delivery -> {
                ByteBuffer body = delivery.message().bodyBuffer();
                digests.accept(Digest.of(body, 0, body.limit()));
            });
        } else {
            builder.start(
                    delivery -> digests.accept(Digest.of(delivery.message().body())));
        }
    }

    @Override
    public void awaitCommitted() {
        for (String group : groups) {
            Await.until("the commits of " + group, () -> mq.admin().lag(group).total() == 0);
        }
    }

    @Override
    public void close() {
        mq.close();
    }
}
