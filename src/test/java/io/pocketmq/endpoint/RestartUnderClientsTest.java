package io.pocketmq.endpoint;

import static io.pocketmq.endpoint.RocketClients.body;
import static io.pocketmq.endpoint.RocketClients.eventually;
import static io.pocketmq.endpoint.RocketClients.message;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.pocketmq.PocketMQ;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.producer.PendingTransaction;
import java.lang.reflect.Field;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.LocalTransactionState;
import org.apache.rocketmq.client.producer.TransactionListener;
import org.apache.rocketmq.client.producer.TransactionMQProducer;
import org.apache.rocketmq.common.message.MessageExt;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The endpoint and its store are restarted, cleanly or as if killed, while the same clients go on. */
final class RestartUnderClientsTest extends EndpointFixture {
    @TempDir
    Path directory;

    private void open(int port) {
        start(
                PocketMQ.builder().directory(directory),
                RocketMQEndpoint.builder().port(port).retryDelay(Duration.ofMillis(200)));
    }

    private void restart(boolean killed) throws ReflectiveOperationException {
        if (killed) {
            Field engine = PocketMQ.class.getDeclaredField("engine");
            engine.setAccessible(true);
            ((Engine) engine.get(mq)).abandon();
        }
        endpoint.close();
        mq.close();
        open(endpoint.port());
    }

    @Test
    void nothingThatWasAcknowledgedIsLost() throws Exception {
        open(0);
        RocketClients clients = closing(
                new RocketClients(endpoint.address(), null, client -> client.setPullTimeDelayMillsWhenException(200)));
        DefaultMQProducer producer = clients.producer();
        producer.setSendMsgTimeout(2000);
        Set<Integer> acknowledged = ConcurrentHashMap.newKeySet();
        Set<Integer> concurrent = ConcurrentHashMap.newKeySet();
        Map<Integer, Set<Integer>> orderly = new ConcurrentHashMap<>();
        DefaultMQPushConsumer flaky = clients.push("concurrent", "load", "*");
        RocketClients.start(flaky, call -> {
            int number = Integer.parseInt(body(call));
            if (number % 50 == 0 && call.getReconsumeTimes() == 0) {
                return false;
            }
            concurrent.add(number);
            return true;
        });
        RocketClients.startOrderly(clients.push("orderly", "load", "*"), call -> {
            orderly.computeIfAbsent(call.getQueueId(), queue -> Collections.synchronizedSet(new LinkedHashSet<>()))
                    .add(Integer.valueOf(body(call)));
            return true;
        });
        AtomicBoolean stop = new AtomicBoolean();
        AtomicInteger refused = new AtomicInteger();
        CompletableFuture<Void> load = CompletableFuture.runAsync(() -> {
            for (int number = 0; !stop.get(); number++) {
                try {
                    producer.send(
                            message("load", "" + number),
                            (queues, message, n) -> queues.get((Integer) n % queues.size()),
                            number);
                    acknowledged.add(number);
                } catch (Exception e) {
                    refused.incrementAndGet();
                }
            }
        });
        closing(() -> stop.set(true));

        for (int round = 0; round < 4; round++) {
            int target = acknowledged.size() + 300;
            eventually()
                    .until(() -> concurrent.size() >= target
                            && orderly.values().stream().mapToInt(Set::size).sum() >= target);
            restart(round % 2 == 1);
        }
        int target = acknowledged.size() + 300;
        eventually().until(() -> acknowledged.size() >= target);
        stop.set(true);
        load.get();

        eventually().until(() -> concurrent.containsAll(acknowledged));
        assertThat(mq.admin().awaitCaughtUp("orderly", PATIENCE)).isTrue();
        assertThat(orderly.values().stream()
                        .flatMap(Set::stream)
                        .collect(Collectors.toSet())
                        .containsAll(acknowledged))
                .isTrue();
        assertThat(orderly)
                .hasSize(4)
                .allSatisfy((queue, numbers) -> assertThat(List.copyOf(numbers)).isSorted());
        assertThat(refused).hasPositiveValue();
        assertThat(mq.admin().verify().problems()).isEmpty();
    }

    @Test
    void anUndecidedTransactionIsCheckedBackByTheNextEndpoint() throws Exception {
        open(0);
        AtomicBoolean decided = new AtomicBoolean();
        TransactionMQProducer producer = closing(
                        new RocketClients(endpoint.address(), null, client -> client.setHeartbeatBrokerInterval(200)))
                .producer("shop", new TransactionListener() {
                    @Override
                    public LocalTransactionState executeLocalTransaction(
                            org.apache.rocketmq.common.message.Message message, Object unused) {
                        return LocalTransactionState.UNKNOW;
                    }

                    @Override
                    public LocalTransactionState checkLocalTransaction(MessageExt half) {
                        return decided.get() ? LocalTransactionState.COMMIT_MESSAGE : LocalTransactionState.UNKNOW;
                    }
                });
        String id = producer.sendMessageInTransaction(message("orders", "half"), null)
                .getMsgId();
        assertThat(mq.admin().transactions())
                .extracting(PendingTransaction::group, PendingTransaction::transactionId)
                .containsExactly(tuple("shop", id));

        mq.close();
        decided.set(true);
        start(
                PocketMQ.builder().directory(directory),
                RocketMQEndpoint.builder().port(endpoint.port()).checkBackAfter(Duration.ofMillis(50)));

        eventually()
                .untilAsserted(() -> assertThat(stored("orders"))
                        .extracting(StoredMessage::bodyAsString)
                        .containsExactly("half"));
        assertThat(mq.admin().transactions()).isEmpty();
    }
}
