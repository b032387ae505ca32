package shop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.File;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs the Boot jar on this JDK, and on each of those in the system property {@code other.jdks}. */
@Timeout(300)
class PackagedJarIT {
    private static final Pattern PORT = Pattern.compile("Tomcat started on port (\\d+)");

    private final HttpClient client =
            HttpClient.newBuilder().proxy(HttpClient.Builder.NO_PROXY).build();

    static Stream<String> jdks() {
        return Stream.concat(
                        Stream.of(System.getProperty("java.home")),
                        Stream.of(System.getProperty("other.jdks", "").split(File.pathSeparator)))
                .filter(home -> !home.isEmpty());
    }

    @ParameterizedTest
    @MethodSource("jdks")
    void aPaidOrderIsShippedAndTheServiceStopsCleanly(String jdk, @TempDir Path directory) throws Exception {
        Path log = directory.resolve("log");
        Process service = new ProcessBuilder(
                        Path.of(jdk, "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-jar",
                        System.getProperty("packaged.jar"),
                        "--server.port=0")
                .directory(directory.toFile())
                .redirectErrorStream(true)
                .redirectOutput(log.toFile())
                .start();
        try {
            await().forever()
                    .until(() -> !service.isAlive() || Files.readString(log).contains("Started Shop"));
            Matcher port = PORT.matcher(Files.readString(log));
            assertThat(port.find()).as(Files.readString(log)).isTrue();
            String base = "http://127.0.0.1:" + port.group(1);

            String order = base + "/orders/" + call("POST", base + "/orders?item=tea");
            call("POST", order + "/payment");

            await().atMost(Duration.ofMinutes(1)).until(() -> call("GET", order).contains("SHIPPED"));
            assertThat(call("GET", base + "/actuator/health")).contains("\"pocketmq\"", "HEALTHY");
            service.destroy();
            service.waitFor();
            assertThat(Files.readString(log)).doesNotContain(" WARN ", " ERROR ");
        } finally {
            service.destroyForcibly().waitFor();
        }
    }

    private String call(String method, String url) throws Exception {
        HttpRequest request = HttpRequest.newBuilder(URI.create(url))
                .method(method, HttpRequest.BodyPublishers.noBody())
                .build();
        HttpResponse<String> response = client.send(request, HttpResponse.BodyHandlers.ofString());
        assertThat(response.statusCode()).as(response.body()).isBetween(200, 204);
        return response.body();
    }
}
