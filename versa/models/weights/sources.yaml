# The models that versa knows. The fields are those of `ModelSource` in sources.py.
# A wrong digest or size would lock users out, so give only those of a file that was seen, or that
# independent projects publish alike.
nisqa.tar:
  url: https://raw.githubusercontent.com/gabrielmittag/NISQA/fe84f0f252abec382b24367d5b22498a7ce34dbb/weights/nisqa.tar
  sha256: 7ec4cf937514dd3f8860b21e66fabd8ca87a168572675ef8d979c4c4ad2e805c
  size: 1051663
  licence: CC BY-NC-SA 4.0
  non_commercial: true
  checked: true
nisqa_tts.tar:
  url: https://raw.githubusercontent.com/gabrielmittag/NISQA/fe84f0f252abec382b24367d5b22498a7ce34dbb/weights/nisqa_tts.tar
  sha256: c556a954cd9536360b4fe6f524ad432816509cd22f436f345b281a7851360656
  size: 1237159
  licence: CC BY-NC-SA 4.0
  non_commercial: true
  checked: true
dnsmos_pro_bvcc.pt:
  url: https://raw.githubusercontent.com/fcumlin/DNSMOSPro/f9da568ad8fac5d7037781cb1f7e07f05fa8eebb/runs/BVCC/model_best.pt
  sha256: dfadd819314a64cbf1e753f7a58b71d67739445fa48623013a5d8e452a4c7194
  size: 342174
  licence: MIT
  checked: true
dnsmos_pro_nisqa.pt:
  url: https://raw.githubusercontent.com/fcumlin/DNSMOSPro/f9da568ad8fac5d7037781cb1f7e07f05fa8eebb/runs/NISQA/model_best.pt
  sha256: 04b280a24ad9f0d3c2507140b69b1ae6ccbdba8cfc2ed6f2bec9c821e4794959
  size: 341198
  licence: MIT
  checked: true
dnsmos_pro_vcc2018.pt:
  url: https://raw.githubusercontent.com/fcumlin/DNSMOSPro/f9da568ad8fac5d7037781cb1f7e07f05fa8eebb/runs/VCC2018/model_best.pt
  sha256: 3531b82cafd9d76fdc8add7659903a774d37f3c42555e0d4403aa8065ae97ed5
  size: 341134
  licence: MIT
  checked: true
AASIST.pth:
  url: https://raw.githubusercontent.com/clovaai/aasist/a04c9863f63d44471dde8a6abcb3b082b07cd1d1/models/weights/AASIST.pth
  sha256: 51d2d9cf0738172f61e2a384ec50a54a55363240f67c971ed55a92435bc1a1c0
  size: 1281532
  licence: MIT
  checked: true
squim_objective_dns2020.pth:
  url: https://download.pytorch.org/torchaudio/models/squim_objective_dns2020.pth
  size: 29584237
  torch_hub: torchaudio/models
  licence: CC BY 4.0
squim_subjective_bvcc_daps.pth:
  url: https://download.pytorch.org/torchaudio/models/squim_subjective_bvcc_daps.pth
  torch_hub: torchaudio/models
  licence: CC BY-NC 4.0
  non_commercial: true
utmos22_strong_step7459_v1.pt:
  url: https://github.com/tarepan/SpeechMOS/releases/download/v1.0.0/utmos22_strong_step7459_v1.pt
  sha256: 38aa51ab79e2a4e09a1449758a4b37e9cbb2e8235a49662a732d33a9ba1e9bff
  size: 411179119
  torch_hub: checkpoints
  licence: MIT
adapt_nr_telephone.onnx:
  url: https://zenodo.org/records/15739280/files/adapt_nr_telephone.onnx
  sha256: d493ba8acfe37d0aa0acceb85a41f22405fc4b9a5101359a6363d919307300b4
  size: 378049307
  licence: CC BY 4.0
adapt_nr_synthetic.onnx:
  url: https://zenodo.org/records/15739280/files/adapt_nr_synthetic.onnx
  licence: CC BY 4.0
fixed_nmr_telephone.onnx:
  url: https://zenodo.org/records/15739280/files/fixed_nmr_telephone.onnx
  licence: CC BY 4.0
fixed_nmr_synthetic.onnx:
  url: https://zenodo.org/records/15739280/files/fixed_nmr_synthetic.onnx
  licence: CC BY 4.0
model-sigmos_1697718653_41d092e8-epo-200.onnx:
  url: https://github.com/microsoft/SIG-Challenge/raw/d3640faa8d36b9398000e01f70ea60b28b243167/ICASSP2024/sigmos/model-sigmos_1697718653_41d092e8-epo-200.onnx
  sha256: f939dcc1945055a435565b4369e27dafd0f87df3cea4e2ff6eb81225e52cc53b
  size: 26264942
  licence: MIT
all7-sslmos-mdf-2337-checkpoint-86000steps.pkl:
  url: https://github.com/unilight/sheet/releases/download/v0.1.0/all7-sslmos-mdf-2337-checkpoint-86000steps.pkl
  licence: MIT
all7-sslmos-mdf-2337-config.yml:
  url: https://github.com/unilight/sheet/releases/download/v0.1.0/all7-sslmos-mdf-2337-config.yml
  part_of: all7-sslmos-mdf-2337-checkpoint-86000steps.pkl
  licence: MIT
facebook/audiobox-aesthetics:
  commit: 9b1dd8e5df9af7216e836a98974fe3b82c56ded6
  sha256: a5a3c2412649cc2384ec525ffd5180ce6c4778f43bed6108e0a1303de04d014e
  size: 415472992
  licence: CC BY 4.0
  checked: true
facebook/wav2vec2-lv-60-espeak-cv-ft:
  licence: Apache-2.0
espnet/voxcelebs12_rawnet3:
  licence: not verified
espnet/owsm_v3.1_ebf:
  commit: 57a647201fa289b2ef56b093c60d6c7d94e65224
  licence: CC BY 4.0
espnet/owsm_ctc_v4_1B:
  licence: not verified
pyf98/librispeech_conformer_hop_length160:
  licence: not verified
emotion2vec/emotion2vec_base:
  commit: 0c9a3152734f9d7a7a05b4ee6bfb3c109d288664
  sha256: 4f14ddf7ba394bcafdd4bff6ae0f24ab2e4134260d4dd42c58ea791a201b02dd
  size: 1125606009
  licence: not verified
openai/whisper-tiny:
  commit: 169d4a4341b33bc18d8881c4b69c2e104e1cc0af
  sha256: 7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395
  size: 151061672
  licence: Apache-2.0
  checked: true
openai/whisper-base:
  commit: e37978b90ca9030d5170a5c07aadb050351a65bb
  sha256: 07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b
  size: 290403936
  licence: Apache-2.0
  checked: true
openai/whisper-small:
  commit: 973afd24965f72e36ca33b3055d56a652f456b4d
  sha256: 1d7734884874f1a1513ed9aa760a4f8e97aaa02fd6d93a3a85d27b2ae9ca596b
  size: 966995080
  licence: Apache-2.0
openai/whisper-large-v3-turbo:
  commit: 41f01f3fe87f28c78e2fbf8b568835947dd65ed9
  sha256: 542566a422ae4f3fd23f1ba11add198fca01bbf82e66e6a2857b3f608b1eb9d1
  size: 1617824864
  licence: MIT
openai/whisper-large-v3:
  commit: 06f233fe06e710322aca913c1bc4249a0d71fce1
  sha256: a8e94b85976e5864ba3e9525c7e6c83b2a1eca42d4b797a0c7c24d778e40fd95
  size: 3087130976
  licence: Apache-2.0
Systran/faster-whisper-large-v2:
  commit: f0fe81560cb8b68660e564f55dd99207059c092e
  licence: MIT
Systran/faster-whisper-large-v3:
  commit: edaa852ec7e145841d8ffdb056a99866b5f0a478
  sha256: 69f74147e3334731bc3a76048724833325d2ec74642fb52620eda87352e3d4f1
  size: 3087284237
  licence: MIT
facebook/wav2vec2-base-960h:
  commit: 22aad52d435eb6dbaf354bdad9b0da84ce7d6156
  sha256: 8aa76ab2243c81747a1f832954586bc566090c83a0ac167df6f31f0fa917d74a
  size: 377607901
  licence: Apache-2.0
  checked: true
facebook/wav2vec2-base-10k-voxpopuli-ft-de:
  licence: CC BY-NC 4.0
  non_commercial: true
facebook/wav2vec2-base-10k-voxpopuli-ft-es:
  licence: CC BY-NC 4.0
  non_commercial: true
facebook/wav2vec2-base-10k-voxpopuli-ft-fr:
  licence: CC BY-NC 4.0
  non_commercial: true
facebook/wav2vec2-base-10k-voxpopuli-ft-it:
  licence: CC BY-NC 4.0
  non_commercial: true
jonatasgrosman/wav2vec2-large-xlsr-53-chinese-zh-cn:
  licence: not verified
jonatasgrosman/wav2vec2-large-xlsr-53-dutch:
  licence: not verified
jonatasgrosman/wav2vec2-large-xlsr-53-japanese:
  licence: not verified
jonatasgrosman/wav2vec2-large-xlsr-53-portuguese:
  licence: not verified
Yehor/wav2vec2-xls-r-300m-uk-with-small-lm:
  licence: not verified
facebook/hubert-large-ls960-ft:
  licence: Apache-2.0
facebook/bart-large-mnli:
  commit: d7645e127eaf1aefc7862fd59a17a5aa8558b8ce
  sha256: cfbb687dbbd9df99fe865e1860350a22aebac4d26ee4bcb50217f1df606a018e
  size: 1629437147
  licence: MIT
  checked: true
google-bert/bert-base-multilingual-cased:
  commit: 3f076fdb1ab68d5b2880cb87a0886f315b8146f8
  sha256: 876f584f15ebf14887dec17539c114bb99a032e96b9e72507a51c41e205337fc
  size: 714290682
  licence: Apache-2.0
  checked: true
microsoft/wavlm-base-plus-sv:
  licence: not verified
microsoft/wavlm-large:
  licence: not verified
utter-project/mHuBERT-147:
  licence: CC BY-NC-SA 4.0
  non_commercial: true
wavlm_large_finetune.pth:
  host: by hand
  page: https://github.com/microsoft/UniSpeech/tree/main/downstreams/speaker_verification
  licence: not verified
yfyeung/wavlm-large-speaker-verification:
  licence: not verified
speechbrain/spkrec-ecapa-voxceleb:
  licence: Apache-2.0
laion/clap-htsat-unfused:
  licence: Apache-2.0
laion/CLIP-ViT-B-32-laion2B-s34B-b79K:
  licence: MIT
openai/clip-vit-base-patch32:
  licence: not verified
MIT/ast-finetuned-audioset-10-10-0.4593:
  licence: BSD-3-Clause
iic/speech_seaco_paraformer_large_asr_nat-zh-cn-16k-common-vocab8404-pytorch:
  host: modelscope
  licence: not verified
iic/speech_paraformer-large_asr_nat-zh-cn-16k-common-vocab8404-pytorch:
  host: modelscope
  licence: not verified
iic/speech_paraformer-large-vad-punc_asr_nat-zh-cn-16k-common-vocab8404-pytorch:
  host: modelscope
  licence: not verified
distillmos:
  host: package
  licence: MIT
  checked: true
faster-whisper:
  host: package
  licence: MIT
  checked: true
resemblyzer:
  host: package
  licence: Apache-2.0
  checked: true
speechmos:
  host: package
  licence: MIT
  checked: true
visqol-python:
  host: package
  licence: Apache-2.0
  checked: true
