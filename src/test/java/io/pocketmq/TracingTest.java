package io.pocketmq;

import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.consumer.HandleHook;
import io.pocketmq.message.Message;
import io.pocketmq.producer.SendHook;
import io.pocketmq.producer.Transaction;
import io.pocketmq.testing.Recorder;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TracingTest {
    private static final ThreadLocal<String> TRACE = new ThreadLocal<>();

    private final SendHook inject = message -> {
        String id = TRACE.get();
        return id == null ? message : message.toBuilder().property("trace", id).build();
    };
    private final HandleHook restore = (delivery, handler) -> {
        TRACE.set(delivery.message().property("trace"));
        try {
            handler.handle(delivery);
        } finally {
            TRACE.remove();
        }
    };

    @Test
    void aTraceIdCrossesThreadsARetryAndAHandlersOwnSend() {
        Queue<String> seen = new ConcurrentLinkedQueue<>();
        try (PocketMQ mq =
                PocketMQ.builder().sendHook(inject).handleHook(restore).open()) {
            mq.consumer("billing").subscribe("orders").start(delivery -> {
                seen.add(TRACE.get() + "#" + delivery.attempt());
                if (delivery.attempt() == 1) {
                    delivery.retryAfter(Duration.ZERO);
                } else {
                    delivery.send(Message.builder("invoices").build());
                }
            });

            traced(mq, it -> it.producer().send(Message.builder("orders").build()));

            assertThat(Recorder.of(mq, "invoices").await(1, Duration.ofMinutes(1)))
                    .singleElement()
                    .satisfies(invoice -> assertThat(invoice.property("trace")).isEqualTo("4bf92f35"));
            assertThat(seen).containsExactly("4bf92f35#1", "4bf92f35#2");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"selector", "batch", "async", "delay", "transaction"})
    void everyWayToSendCarriesTheTraceId(String way) {
        try (TestMQ test = TestMQ.create(builder -> builder.sendHook(inject))) {
            Message message = Message.builder("orders").build();

            traced(test.mq(), mq -> {
                switch (way) {
                    case "selector" -> mq.producer().send(message, (m, queues) -> 0);
                    case "batch" -> mq.producer().sendAll(List.of(message));
                    case "async" -> assertThat(mq.producer().sendAsync(message)).isNotCompletedExceptionally();
                    case "delay" ->
                        mq.producer().send(message.toBuilder().delayLevel(1).build());
                    default -> {
                        try (Transaction transaction = mq.producer().prepare("shop", "tx", List.of(message))) {
                            transaction.commit();
                        }
                    }
                }
            });

            assertThat(Recorder.of(test, "orders").await(1).get(0).property("trace"))
                    .isEqualTo("4bf92f35");
        }
    }

    private static void traced(PocketMQ mq, Consumer<PocketMQ> work) {
        TRACE.set("4bf92f35");
        try {
            work.accept(mq);
        } finally {
            TRACE.remove();
        }
    }
}
