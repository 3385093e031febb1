#include <glm/glm.hpp>
#include <glm/gtc/matrix_transform.hpp>
#include <glm/gtc/quaternion.hpp>

__global__ void k(const float* in, float* out) {
  const glm::vec3 axis = glm::normalize(glm::vec3(in[0], in[1], in[2]));
  const glm::vec3 v(in[3], in[4], in[5]);
  const glm::vec4 turned = glm::inverse(glm::rotate(glm::mat4(1), in[6], axis)) * glm::vec4(v, 1);
  for (int i = 0; i < 3; ++i) out[i] = turned[i];
  out[3] = glm::length(glm::cross(v, glm::angleAxis(in[7], axis) * v));
  out[4] = glm::clamp(glm::sin(v), 0.1F, 0.9F).y;
}
