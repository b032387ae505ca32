package warehouse;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.apache.rocketmq.spring.core.RocketMQLocalRequestCallback;
import org.apache.rocketmq.spring.core.RocketMQLocalTransactionState;
import org.apache.rocketmq.spring.core.RocketMQTemplate;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.messaging.support.MessageBuilder;

/** The application's own test. The one property stands in for the address of a broker. */
@SpringBootTest(properties = "pocketmq.endpoint.enabled=true")
class WarehouseTest {
    private static final Duration PATIENCE = Duration.ofSeconds(90);

    @Autowired
    RocketMQTemplate template;

    @Autowired
    Warehouse.Journal journal;

    @Test
    void theStepsOfAnOrderArePickedInOrder() {
        List<Warehouse.Step> steps = IntStream.range(0, 50)
                .mapToObj(i -> new Warehouse.Step("order-17", i))
                .toList();

        template.syncSendOrderly("steps:note", new Warehouse.Step("order-17", -1), "order-17");
        steps.forEach(step -> template.syncSendOrderly("steps:pick", step, step.order()));

        await().atMost(PATIENCE).untilAsserted(() -> assertThat(journal.steps).isEqualTo(steps));
    }

    @Test
    void parcelsAreShippedIfTheyAreLightAndPaidFor() {
        template.syncSend(
                "parcels",
                MessageBuilder.withPayload("piano").setHeader("weight", 200).build());
        template.syncSendDelayTimeMills("parcels", "later", 100);
        template.sendMessageInTransaction(
                "parcels", MessageBuilder.withPayload("unpaid").build(), RocketMQLocalTransactionState.ROLLBACK);
        template.sendMessageInTransaction(
                "parcels", MessageBuilder.withPayload("paid").build(), RocketMQLocalTransactionState.COMMIT);
        template.sendMessageInTransaction(
                "parcels", MessageBuilder.withPayload("checked").build(), RocketMQLocalTransactionState.UNKNOWN);

        await().atMost(PATIENCE)
                .untilAsserted(() -> assertThat(journal.shipped)
                        .containsExactlyInAnyOrder("opening gift", "later", "paid", "checked"));
    }

    @Test
    void aQuestionAboutStockIsAnswered() {
        CompletableFuture<String> answer = new CompletableFuture<>();

        template.sendAndReceive(
                "stock",
                "tea",
                new RocketMQLocalRequestCallback<String>() {
                    @Override
                    public void onSuccess(String text) {
                        answer.complete(text);
                    }

                    @Override
                    public void onException(Throwable failure) {
                        answer.completeExceptionally(failure);
                    }
                },
                PATIENCE.toMillis());

        assertThat(answer).succeedsWithin(PATIENCE).isEqualTo("tea: 12");
    }
}
