package warehouse;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pocketmq.PocketMQ;
import io.pocketmq.endpoint.RocketMQEndpoint;
import java.nio.file.Path;
import java.time.Duration;
import org.apache.rocketmq.spring.core.RocketMQTemplate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;

class EndpointPropertiesTest {
    private static ConfigurableApplicationContext run(String... arguments) {
        return new SpringApplicationBuilder(Warehouse.class)
                .registerShutdownHook(false)
                .properties("pocketmq.endpoint.enabled=true")
                .run(arguments);
    }

    @Test
    void aDirectoryAShortRetryAndAnAccountAreTakenFromTheProperties(@TempDir Path directory) {
        try (ConfigurableApplicationContext context = run(
                "--pocketmq.directory=" + directory,
                "--pocketmq.endpoint.retry-delay=10ms",
                "--pocketmq.endpoint.delay-levels=1h",
                "--pocketmq.endpoint.access-key=warehouse",
                "--pocketmq.endpoint.secret-key=open-sesame",
                "--rocketmq.producer.access-key=warehouse",
                "--rocketmq.producer.secret-key=open-sesame",
                "--rocketmq.consumer.access-key=warehouse",
                "--rocketmq.consumer.secret-key=open-sesame")) {
            context.getBean(RocketMQTemplate.class).syncSend("parcels", "urgent");

            assertThat(context.getBean(PocketMQ.class).admin().awaitCaughtUp("shipping", Duration.ofSeconds(90)))
                    .isTrue();
            assertThat(context.getBean(Warehouse.Journal.class).shipped)
                    .containsExactlyInAnyOrder("opening gift", "urgent");
            assertThat(context.getEnvironment().getProperty("rocketmq.name-server"))
                    .isEqualTo(context.getBean(RocketMQEndpoint.class).address());
        }
        try (PocketMQ mq = PocketMQ.open(directory)) {
            assertThat(mq.admin().lag("shipping").total()).isZero();
        }
    }

    @Test
    void aBadSettingFailsTheStartAndNamesItsProperty() {
        assertThatThrownBy(() -> run("--pocketmq.endpoint.port=70000"))
                .hasStackTraceContaining("pocketmq.endpoint.port");
        assertThatThrownBy(() -> run("--pocketmq.endpoint.access-key=a")).hasStackTraceContaining("secret-key");
        assertThatThrownBy(() -> run("--pocketmq.endpoint.strict=true"))
                .hasStackTraceContaining("Topic parcels does not exist");
    }
}
