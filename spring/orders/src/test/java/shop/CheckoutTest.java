package shop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.ArgumentMatchers.any;
import static org.mockito.Mockito.doThrow;

import io.pocketmq.TestMQ;
import io.pocketmq.spring.AutoConfigureTestMQ;
import io.pocketmq.testing.Recorder;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.test.context.bean.override.mockito.MockitoBean;
import shop.Order.Status;

@SpringBootTest(properties = "spring.datasource.url=jdbc:h2:mem:orders")
@AutoConfigureTestMQ
class CheckoutTest {
    @Autowired
    TestMQ test;

    @Autowired
    Checkout service;

    @Autowired
    OrderTable orders;

    @MockitoBean
    Courier courier;

    private Status status(Order order) {
        return orders.find(order.id()).orElseThrow().status();
    }

    @Test
    void anOrderThatIsNotPaidExpiresAfterThirtyMinutes() {
        Order order = service.place("tea");

        test.advance(Duration.ofMinutes(29));
        assertThat(status(order)).isEqualTo(Status.PLACED);
        test.advance(Duration.ofMinutes(1));
        assertThat(status(order)).isEqualTo(Status.EXPIRED);
    }

    @Test
    void payingCancelsTheTimeout() {
        Order order = service.place("tea");
        assertThat(test.mq().admin().scheduled(10)).hasSize(1);

        service.pay(order.id());

        assertThat(test.mq().admin().scheduled(10)).isEmpty();
    }

    @Test
    void shippingIsRetriedUntilTheCourierAnswersAndIsAnnouncedOnce() {
        RuntimeException down = new IllegalStateException("The courier is down");
        doThrow(down, down).doNothing().when(courier).collect(any());
        test.deliverTwice(true);
        try (Recorder shipments = Recorder.of(test, "shipments")) {
            Order order = service.place("tea");
            service.pay(order.id());

            test.advance(Duration.ofSeconds(119));
            assertThat(status(order)).isEqualTo(Status.PAID);
            test.advance(Duration.ofSeconds(1));
            assertThat(status(order)).isEqualTo(Status.SHIPPED);
            shipments.assertBodies("tea");
        }
    }

    @Test
    void anOrderThatCannotBeShippedBecomesADeadLetter() {
        doThrow(new IllegalStateException("No such street")).when(courier).collect(any());
        service.pay(service.place("tea").id());

        test.advance(Duration.ofHours(1));

        assertThat(test.mq().admin().deadLetters("shipping", 10))
                .singleElement()
                .satisfies(dead -> {
                    assertThat(dead.attempts()).isEqualTo(6);
                    assertThat(dead.cause()).contains("No such street");
                });
    }
}
