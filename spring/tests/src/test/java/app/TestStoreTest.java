package app;

import static org.assertj.core.api.Assertions.assertThat;

import io.pocketmq.PocketMQ;
import io.pocketmq.TestMQ;
import io.pocketmq.admin.Admin;
import io.pocketmq.admin.GroupInfo;
import io.pocketmq.admin.Health;
import io.pocketmq.admin.TopicInfo;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.message.Message;
import io.pocketmq.producer.Producer;
import io.pocketmq.spring.AutoConfigureTestMQ;
import io.pocketmq.spring.PocketListener;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.context.annotation.Bean;

class TestStoreTest {
    private static final String DIRECTORY = "pocketmq.directory=target/shared-by-contexts";

    /** Holds on to everything that a bean can get from the store. */
    static class Holder {
        final List<String> received = new ArrayList<>();
        final Producer producer;

        Holder(PocketMQ mq) {
            producer = mq.producer();
            mq.admin().createTopic("orders", 2);
            mq.consumer("by-hand").subscribe("orders").start(delivery -> received.add("by hand"));
        }

        @PocketListener(group = "billing", topic = "orders", ordering = Ordering.KEY, retries = 0)
        void bill(String order) {
            received.add(order);
            throw new IllegalStateException();
        }
    }

    static class OwnStore {
        @Bean
        PocketMQ mine() {
            throw new AssertionError("The test opened the application's store");
        }
    }

    abstract static class Emptied {
        @Autowired
        TestMQ test;

        @Autowired
        Holder holder;

        @RepeatedTest(3)
        void eachTestFindsTheStoreEmptyAndItsBeansWorking() {
            Admin admin = test.mq().admin();
            holder.received.clear();
            assertThat(admin.status().held()).isZero();
            assertThat(admin.groups()).extracting(GroupInfo::name).containsExactly("billing", "by-hand");
            assertThat(admin.topics())
                    .extracting(topic -> topic.name() + topic.queues())
                    .contains("orders2")
                    .doesNotContain("other4");

            Message order = Message.builder("orders")
                    .key("k")
                    .deduplicationId("same")
                    .body("tea")
                    .build();
            assertThat(holder.producer.send(order).offset()).isZero();
            test.runUntilIdle();
            assertThat(holder.received).containsExactlyInAnyOrder("tea", "by hand");

            holder.producer.send(
                    Message.builder("orders").key("k").body("left behind").build());
            holder.producer.send(
                    Message.builder("other").delay(Duration.ofSeconds(1)).build());
            holder.producer.prepare("shop", "open", List.of(order)).close();
            test.mq()
                    .consumer("temporary")
                    .subscribe("other")
                    .start(delivery -> {})
                    .close();
            test.deliverTwice(true);
        }
    }

    @Nested
    @SpringBootTest(
            classes = Holder.class,
            properties = {DIRECTORY, "pocketmq.rocketmq.name-servers=127.0.0.1:1", "pocketmq.topics.declared.queues=3"})
    @AutoConfigureTestMQ
    class InPlaceOfTheProperties extends Emptied {
        @Test
        void theDeclaredTopicsAreThere() {
            assertThat(test.mq().admin().topics()).extracting(TopicInfo::queues).containsExactly(3, 2);
        }

        @RepeatedTest(2)
        void aTestThatRestartsTheStoreDoesNotSpoilTheNext() {
            assertThat(holder.producer.send(Message.builder("orders").build()).offset())
                    .isZero();
            test.restart();
        }
    }

    @Nested
    @SpringBootTest(classes = {Holder.class, OwnStore.class})
    @AutoConfigureTestMQ
    class InPlaceOfTheApplicationsBean extends Emptied {}

    abstract static class Plain {
        @Autowired
        PocketMQ mq;

        @Test
        void cachedContextsWithOneDirectoryEachGetAStore() {
            assertThat(mq.admin().status().health()).isEqualTo(Health.HEALTHY);
        }
    }

    @Nested
    @SpringBootTest(
            classes = Apps.Lean.class,
            properties = {DIRECTORY, "variant=1"})
    class OnePlainContext extends Plain {}

    @Nested
    @SpringBootTest(
            classes = Apps.Lean.class,
            properties = {DIRECTORY, "variant=2"})
    class AnotherPlainContext extends Plain {}
}
