package io.pocketmq;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.util.stream.IntStream;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.xpath.XPathConstants;
import javax.xml.xpath.XPathFactory;
import org.junit.jupiter.api.Test;
import org.w3c.dom.NodeList;

class PomTest {
    @Test
    void aProjectThatAddsPocketMQGetsOnlyThreeLibraries() throws Exception {
        NodeList required = (NodeList) XPathFactory.newDefaultInstance()
                .newXPath()
                .evaluate(
                        "/project/dependencies/dependency[not(optional = 'true' or scope = 'test' or scope = 'provided')]/artifactId",
                        DocumentBuilderFactory.newDefaultInstance()
                                .newDocumentBuilder()
                                .parse(new File("pom.xml")),
                        XPathConstants.NODESET);

        assertThat(IntStream.range(0, required.getLength())
                        .mapToObj(i -> required.item(i).getTextContent()))
                .containsExactlyInAnyOrder("slf4j-api", "agrona", "jspecify");
    }
}
