package app;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import brave.Tracing;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.observation.ObservationRegistry;
import io.micrometer.tracing.Span;
import io.micrometer.tracing.Tracer;
import io.micrometer.tracing.brave.bridge.BraveCurrentTraceContext;
import io.micrometer.tracing.brave.bridge.BravePropagator;
import io.micrometer.tracing.brave.bridge.BraveTracer;
import io.micrometer.tracing.handler.PropagatingReceiverTracingObservationHandler;
import io.micrometer.tracing.handler.PropagatingSenderTracingObservationHandler;
import io.pocketmq.TestMQ;
import io.pocketmq.spring.AutoConfigureTestMQ;
import io.pocketmq.spring.PocketListener;
import io.pocketmq.spring.PocketTemplate;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.test.util.ReflectionTestUtils;

@SpringBootTest(
        classes = {ActuatorTest.Listeners.class, Apps.Full.class},
        properties = {"spring.autoconfigure.exclude=" + Apps.JPA, "pocketmq.max-held-messages=8"})
@AutoConfigureTestMQ
class ActuatorTest {
    @RegisterExtension
    final Apps apps = new Apps();

    static class Listeners {
        @PocketListener(group = "failing", topic = "poison")
        void fail(String text) {
            throw new IllegalStateException(text);
        }

        @PocketListener(group = "hanging", topic = "slow", stuckAfter = "10s")
        CompletionStage<?> hang(String text) {
            return new CompletableFuture<>();
        }

        @PocketListener(group = "numbers", topic = "numbers")
        void number(int number) {}
    }

    @Autowired
    ApplicationContext context;

    @Autowired
    TestMQ test;

    @Autowired
    PocketTemplate template;

    /** By reflection, since Boot 3 and 4 have the classes in different packages. */
    private static String health(ApplicationContext context) {
        Object health = ReflectionTestUtils.invokeMethod(
                context.getBean("healthEndpoint"), "healthForPath", (Object) new String[] {"pocketmq"});
        return ReflectionTestUtils.invokeMethod(health, "getStatus") + " "
                + ReflectionTestUtils.invokeMethod(health, "getDetails");
    }

    @Test
    void aDeadLetterIsShownButLeavesTheStoreUp() {
        template.send("numbers", "none");
        test.runUntilIdle();

        assertThat(health(context)).startsWith("UP").contains("HEALTHY", "deadLetters={numbers=1}");
    }

    @Test
    void aFullStoreIsOutOfService() {
        IntStream.range(0, 8).forEach(i -> template.schedule("later", null, i, Duration.ofHours(1)));
        assertThat(health(context)).startsWith("OUT_OF_SERVICE").contains("FULL", "at their cap");

        test.advance(Duration.ofHours(1));
        assertThat(health(context)).startsWith("UP");
    }

    @Test
    void aCallThatHangsIsDown() {
        template.send("slow", "x");
        test.advance(Duration.ofSeconds(5));
        assertThat(health(context)).startsWith("UP");

        test.advance(Duration.ofSeconds(10));
        assertThat(health(context)).startsWith("DOWN").contains("hanging=A call has had offset 0");
    }

    @Test
    void aQueueThatAFailingMessageHoldsUpIsDownAfterAMinute() {
        template.send("poison", "x");
        test.advance(Duration.ofSeconds(59));
        assertThat(health(context)).startsWith("UP");

        test.advance(Duration.ofSeconds(2));
        assertThat(health(context)).startsWith("DOWN").contains("failing=Message", "holds up poison");
    }

    @Test
    void aFailedStoreIsDownAndSaysWhy(@TempDir Path parent) throws IOException {
        var real = apps.start("pocketmq.directory=" + parent.resolve("mq"), Apps.Full.class);
        Files.move(parent.resolve("mq"), parent.resolve("moved"));

        await().untilAsserted(
                        () -> assertThat(health(real)).startsWith("DOWN").contains("FAILED", "lost its directory"));
    }

    @Test
    void theMetersAreBound() {
        MeterRegistry registry = context.getBean(MeterRegistry.class);
        double before = registry.get("pocketmq.appended").functionCounter().count();

        template.send("numbers", 7);
        test.runUntilIdle();

        assertThat(registry.get("pocketmq.appended").functionCounter().count()).isEqualTo(before + 1);
        assertThat(registry.get("pocketmq.listener")
                        .tag("messaging.consumer.group.name", "numbers")
                        .timer()
                        .count())
                .isPositive();
    }

    static class Traced {
        static final Tracing BRAVE = Tracing.newBuilder().build();
        static final Tracer TRACER =
                new BraveTracer(BRAVE.tracer(), new BraveCurrentTraceContext(BRAVE.currentTraceContext()));

        final CompletableFuture<String> traceAtTheEnd = new CompletableFuture<>();

        @Autowired
        PocketTemplate template;

        @Bean
        static ObservationRegistry observations() {
            ObservationRegistry registry = ObservationRegistry.create();
            registry.observationConfig()
                    .observationHandler(
                            new PropagatingSenderTracingObservationHandler<>(TRACER, new BravePropagator(BRAVE)))
                    .observationHandler(
                            new PropagatingReceiverTracingObservationHandler<>(TRACER, new BravePropagator(BRAVE)));
            return registry;
        }

        @PocketListener(group = "first", topic = "orders")
        void first(String order) {
            template.schedule("invoices", null, order, Duration.ofMillis(1));
        }

        @PocketListener(group = "second", topic = "invoices")
        void second(List<String> orders) {
            traceAtTheEnd.complete(TRACER.currentSpan().context().traceId());
        }
    }

    @Test
    void aTraceGoesFromTheSenderThroughEveryListener() throws Exception {
        var real = apps.start("pocketmq.in-memory=true", Traced.class, Apps.Lean.class);
        Span request = Traced.TRACER.nextSpan().start();

        try (Tracer.SpanInScope scope = Traced.TRACER.withSpan(request)) {
            real.getBean(PocketTemplate.class).send("orders", "tea");
        }

        assertThat(real.getBean(Traced.class).traceAtTheEnd.get(1, TimeUnit.MINUTES))
                .isEqualTo(request.context().traceId());
    }
}
